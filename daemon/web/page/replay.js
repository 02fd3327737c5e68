// Pauses a replay, steps through it, and stops it at a time.

import { html } from "./dom.js";

export function player(page, steer) {
  const { state, until } = page.replay ?? {};
  if (!state) return null;
  if (state === "ended") return html("p", { class: "card player" }, "The replay has ended.");
  const isPaused = state === "paused", press = (label, action) => html("button", { type: "button", onclick: () => steer({ action }) }, label);
  const playUntil = (event) => {
    event.preventDefault();
    steer({ action: "play", until: event.target.elements.until.value });
  };
  return html(
    "form",
    { class: "card player", onsubmit: playUntil },
    html("b", {}, isPaused ? "Paused" : `Playing${until ? ` until ${until.replace("T", " ")}` : ""}`),
    press(isPaused ? "Play" : "Pause", isPaused ? "play" : "pause"),
    press("Step", "step"),
    html("label", {}, "Stop at ", html("input", { name: "until", type: "datetime-local", required: "" })),
    html("button", {}, "Play until then"),
  );
}
