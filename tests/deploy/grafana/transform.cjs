// Reads panels with Prometheus's answers to their queries, and prints the tables that Grafana's transformations make.

// The library needs a browser's globals to load.
const { JSDOM } = require("jsdom");
globalThis.window = new JSDOM("", { url: "http://localhost" }).window;
globalThis.document = window.document;
const grafana = require("@grafana/data");
const { lastValueFrom } = require("rxjs");

grafana.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(grafana.standardTransformers))].map((each) => ({ id: each.id, transformation: each })),
);

// As Grafana's data source gives an instant query in the format `table`: the time, the labels, and the value.
function frameOf(refId, series, isAlone) {
  const labels = [...new Set(series.flatMap((each) => Object.keys(each.metric).sort()))];
  const field = (name, type, valueOf) => ({ name, type, config: {}, values: series.map(valueOf) });
  const fields = [
    field("Time", "time", (each) => 1000 * each.value[0]),
    ...labels.map((label) => field(label, "string", (each) => each.metric[label] ?? "")),
    field(isAlone ? "Value" : `Value #${refId}`, "number", (each) => Number(each.value[1])),
  ];
  return { refId, fields, length: series.length };
}

async function tablesOf({ transformations, answers }) {
  const entries = Object.entries(answers);
  const frames = entries.map(([refId, series]) => frameOf(refId, series, entries.length === 1));
  const tables = await lastValueFrom(grafana.transformDataFrame(transformations, frames));
  return tables.map((table) =>
    Object.fromEntries(table.fields.map((field) => [grafana.getFieldDisplayName(field, table), field.values])),
  );
}

const panels = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
Promise.all(panels.map(tablesOf)).then((tables) => console.log(JSON.stringify(tables)));
