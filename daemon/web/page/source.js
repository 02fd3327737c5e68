// Where the views' answers come from: the API, or the file itself.

// Long enough for a busy worker, and short enough that a silent one is soon plain.
const PATIENCE = 10_000;

const keyOf = (route, { site, job, series }) => JSON.stringify([route, site, job, series]);

export class Live {
  #held = new Map();
  #wanted = new Map();

  // An answer with an `edition` is asked for again only when that changes.
  get(route, query = {}, edition) {
    const key = keyOf(route, query), held = this.#wanted.get(key) ?? this.#held.get(key);
    if (edition == null) return this.#ask(route, query);
    const answer = held?.edition === edition ? held.answer : this.#ask(route, query).then((found) => {
      // A commit came between two requests. What is drawn must all be of one.
      if ((found.edition ?? edition) !== edition) throw Object.assign(new Error("the forecast has just changed"), { isOvertaken: true });
      return found;
    });
    this.#wanted.set(key, { edition, answer });
    answer.catch(() => [this.#held, this.#wanted].forEach((answers) => answers.delete(key)));
    return answer;
  }

  // Lets go of all that the last drawing did not use.
  sweep() {
    [this.#held, this.#wanted] = [this.#wanted, new Map()];
  }

  post(route, body) {
    return this.#ask(route, {}, { method: "POST", body: JSON.stringify(body) });
  }

  async #ask(route, query, options) {
    // A header holds bytes, so a token in any script goes as UTF-8.
    const token = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem("token") ?? "")).replace(/[\0-\x1f]/g, "");
    const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...(options && { "Content-Type": "application/json" }) };
    const response = await fetch(`api/${route}?${new URLSearchParams(query)}`, { ...options, headers, signal: AbortSignal.timeout(PATIENCE) })
      .catch(() => Promise.reject(Object.assign(new Error(), { status: 0 })));
    const body = await response.json().catch(() => ({ error: `the answer was ${response.status} ${response.statusText}` }));
    if (!response.ok || body.error) throw Object.assign(new Error(body.error), { status: response.status });
    return body;
  }
}

export class Embedded {
  static async open(text) {
    const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    const { answers, ...report } = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
    return Object.assign(new Embedded(), { report, answers: new Map(answers.map(([route, query, answer]) => [keyOf(route, query), answer])) });
  }

  async get(route, query = {}) {
    const answer = this.answers.get(keyOf(route, query));
    if (!answer) throw Object.assign(new Error(`this report has nothing on “${query.series ?? query.job ?? query.site}”`), { status: 404 });
    const mapped = (object, change) => Object.fromEntries(Object.entries(object).map(([name, value]) => [name, change(value)]));
    return { ...answer, tables: mapped(answer.tables ?? {}, (columns) => mapped(columns, (number) => this.report.columns[number])) };
  }

  sweep() {}
}

// A table of lists by column, as rows.
export const rowsOf = (table) => table?.time.map((_, at) => Object.fromEntries(Object.keys(table).map((name) => [name, table[name][at]]))) ?? [];
