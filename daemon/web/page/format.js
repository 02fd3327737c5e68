// Numbers and times as a planner reads them. Instants are in milliseconds.

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
// Rounded as the warnings' own sentences are, so that a figure reads the same in both.
const numbers = (options) => new Intl.NumberFormat("en", { roundingMode: "halfEven", signDisplay: "negative", ...options }).format;
const WHOLE = numbers({ maximumFractionDigits: 0 }), SMALL = numbers({ maximumSignificantDigits: 2 });
const TENTHS = numbers({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
const COMPACT = numbers({ notation: "compact", maximumSignificantDigits: 3 });
const unlessUnknown = (write) => (value) => (value == null || !Number.isFinite(value) ? "–" : write(value).replace("-", "−"));

export const compact = (value) => COMPACT(value).replace("K", "k").replace("-", "−");
export const amount = unlessUnknown((value) => (Math.abs(value) >= 10 ? WHOLE : SMALL)(value));
export const tenths = unlessUnknown(TENTHS);
export const hours = unlessUnknown((value) => `${TENTHS(value)}\u00a0h`);
export const percent = unlessUnknown((share) => `${WHOLE(100 * share)}%`);
export const finePercent = unlessUnknown((share) => `${TENTHS(100 * share)}%`);
export const signed = (write) => (value) => (value > 0 ? "+" : "") + write(value);
// No forecast is certain, however it was rounded.
export const chance = unlessUnknown((share) => (share > 0.99 ? ">99%" : share < 0.01 ? "<1%" : percent(share)));
export const range = (low, high, write = amount) => (low == null ? "–" : `${write(low)} to ${write(high)}`);
export const counted = (count, noun) => `${WHOLE(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sentence = (text) => capitalised(text) + (/[.?]$/.test(text) ? "" : ".");
export const words = (name) => name.replaceAll("_", " ");
export const inNaturalOrder = new Intl.Collator("en", { numeric: true }).compare;
export const instant = (time) => (typeof time === "string" ? Date.parse(time) : (time ?? NaN));

// The item with the highest value, which is the first of any that tie.
export const highest = (items, value) => items.reduce((best, item) => (value(item) > (best ? value(best) : -Infinity) ? item : best), null);

export function duration(span) {
  if (span < 59.5 * MINUTE) return `${Math.max(1, Math.round(span / MINUTE))} min`;
  if (span < 2 * DAY) return `${span < 3 * HOUR ? amount(span / HOUR) : Math.round(span / HOUR)} h`;
  return span < 730 * DAY ? `${Math.round(span / DAY)} days` : `${Math.floor(span / 365.25 / DAY)} years`;
}

// A site's clock and its present, whatever the zone and the time of the browser. Times are instants or ISO texts.
export class Clock {
  constructor(timeZone, now) {
    const fields = Object.fromEntries(["year", "month", "day", "hour", "minute"].map((name) => [name, "numeric"]));
    this.zone = isKnownZone(timeZone) ? timeZone : "UTC";
    this.format = new Intl.DateTimeFormat("en", { ...fields, hourCycle: "h23", timeZone: this.zone });
    this.now = instant(now);
  }

  // A date whose UTC fields read as the site's clock does.
  wall(time) {
    const parts = Object.fromEntries(this.format.formatToParts(instant(time)).map(({ type, value }) => [type, +value]));
    return new Date(Date.UTC(parts.year, parts.month - 1, parts.day, parts.hour, parts.minute));
  }

  fromWall(wall) {
    const guess = 2 * wall - this.wall(wall);
    return guess + wall - this.wall(guess);
  }

  #written(write) {
    return (time) => (time == null ? "–" : write(this.wall(time), time));
  }

  time = this.#written((wall) => wall.toISOString().slice(11, 16));
  day = this.#written((wall) => `${WEEKDAYS[wall.getUTCDay()]} ${wall.getUTCDate()} ${MONTHS[wall.getUTCMonth()]}`);
  month = this.#written((wall) => `${MONTHS[wall.getUTCMonth()]} ${wall.getUTCFullYear()}`);
  date = this.#written((wall, time) => `${this.day(time)} ${wall.getUTCFullYear()}`);
  moment = this.#written((_, time) => `${Math.abs(instant(time) - this.now) < 150 * DAY ? this.day(time) : this.date(time)}, ${this.time(time)}`);

  // How to write the start of such a period.
  of(period) {
    return { month: this.month, day: this.date, week: this.date }[period] ?? this.moment;
  }

  span(from, to) {
    return `${this.moment(from)} to ${this.date(from) === this.date(to) ? this.time(to) : this.moment(to)}`;
  }

  // At most about `most` round times between two instants, each with its label.
  ticks(from, to, most) {
    const first = this.wall(from), rough = (to - from) / most, found = [];
    const step = [HOUR / 3, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY].find((each) => each >= rough);
    const months = [1, 2, 3, 6, 12, 24, 60, 120].find((each) => each * 31 * DAY >= rough) ?? 600;
    // The fifth of January 1970 was a Monday.
    const start = step && Math.floor((first - 4 * DAY) / step) * step + 4 * DAY;
    for (let count = 0; ; count++) {
      const wall = step ? start + count * step : Date.UTC(first.getUTCFullYear(), count * months), at = this.fromWall(wall);
      if (!(at <= to)) return found;
      const label = !step ? this.month(at).slice(months < 12 ? 0 : 4) : wall % DAY ? this.time(at) : step > DAY ? this.day(at).slice(4) : this.day(at).slice(0, -4);
      if (at >= from) found.push([at, label]);
    }
  }
}

function isKnownZone(timeZone) {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}
