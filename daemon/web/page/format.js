// Numbers and times as a planner reads them. Instants are in milliseconds.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const compact = (value) => COMPACT.format(value).replace("K", "k");
export const percent = (share, digits = 0) => (share == null ? "–" : `${(100 * share).toFixed(digits)}%`);
export const signed = (share) => `${Math.abs(share) < 0.005 ? "" : share < 0 ? "−" : "+"}${percent(Math.abs(share))}`;
// No forecast is certain, however it was rounded.
export const chance = (share) => (share > 0.99 ? ">99%" : share < 0.01 ? "<1%" : percent(share));
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => text[0].toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");

export function amount(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  return value.toLocaleString("en", { maximumFractionDigits: size >= 100 ? 0 : size >= 1 ? 1 : 2 });
}

export function duration(span) {
  if (span < 59.5 * MINUTE) return `${Math.max(1, Math.round(span / MINUTE))} min`;
  if (span < 2 * DAY) return `${span < 3 * HOUR ? amount(span / HOUR) : Math.round(span / HOUR)} h`;
  return span < 730 * DAY ? `${Math.round(span / DAY)} days` : `${Math.floor(span / 365.25 / DAY)} years`;
}

// A site's clock and its present, whatever the zone and the time of the browser.
export class Clock {
  constructor(timeZone, now) {
    const fields = Object.fromEntries(["year", "month", "day", "hour", "minute"].map((name) => [name, "numeric"]));
    const zone = isKnownZone(timeZone) ? timeZone : "UTC";
    this.format = new Intl.DateTimeFormat("en", { ...fields, hourCycle: "h23", timeZone: zone });
    this.zone = zone;
    this.now = Date.parse(now);
  }

  // A date whose UTC fields read as the site's clock does.
  wall(instant) {
    const parts = Object.fromEntries(this.format.formatToParts(instant).map(({ type, value }) => [type, +value]));
    return new Date(Date.UTC(parts.year, parts.month - 1, parts.day, parts.hour, parts.minute));
  }

  time(instant) {
    return this.wall(instant).toISOString().slice(11, 16);
  }

  day(instant) {
    const wall = this.wall(instant);
    return `${WEEKDAYS[wall.getUTCDay()]} ${wall.getUTCDate()}`;
  }

  month(instant) {
    const wall = this.wall(instant);
    return `${MONTHS[wall.getUTCMonth()]} ${wall.getUTCFullYear()}`;
  }

  date(instant) {
    return `${this.day(instant)} ${this.month(instant)}`;
  }

  // As short as it can be without being mistaken.
  moment(instant) {
    const isNear = Math.abs(instant - this.now) < 6 * DAY;
    return `${isNear ? this.day(instant).slice(0, 3) : `${this.date(instant)},`} ${this.time(instant)}`;
  }
}

function isKnownZone(timeZone) {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}
