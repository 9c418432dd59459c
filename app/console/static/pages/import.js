import { api, multipart } from "../api.js";
import { card, choice, field, fill, form, h, heading, table, tick } from "../dom.js";
import { counted, MODALITIES } from "../words.js";

const COLUMNS = { Line: (one) => one.line, ID: (one) => one.external_id, Photo: (one) => one.photo, Reason: (one) => one.detail };
const ENCODINGS = { "utf-8": "Unicode", "windows-1252": "Western (Excel's plain CSV)", "windows-1250": "Central European", "windows-1251": "Cyrillic", shift_jis: "Japanese", gbk: "Chinese" };
const MEANINGS = { "": "Choose…", valid_until: "Last day of access", valid_from: "First day of access", status: "Status, such as Active or Terminated", active: "Yes means that they work here", suspended: "Yes means that they have left", consent: "Consent", ignore: "Nothing about access: ignore it" };
const DATES = { "": "Year first", dmy: "Day first", mdy: "Month first" };

/** By each file's path within the chosen folder, and also with that folder's name in front. */
function index(files) {
  const paths = [...files].map((file) => [file.webkitRelativePath.normalize(), file]);
  const within = paths.map(([path, file]) => [path.slice(path.indexOf("/") + 1), file]);
  return { listing: within.map(([path]) => path).join("\n"), byPath: new Map([...paths, ...within]) };
}

export default async function importing({ signal }) {
  const progress = h("progress", { value: 0, "aria-label": "Progress" });
  const [summary, refused] = [h("p", { role: "status" }), h("div")];
  const report = Object.assign(card("Progress", progress, summary, refused), { hidden: true });
  const folder = field("Folder of photos", { type: "file", webkitdirectory: true }, "A folder for each person, or the files that the table names.");
  const mapping = h("div.fields");

  /** A column that may end somebody's access gets a question, and the import waits for the answer. */
  function askAbout(problem) {
    if (problem.code !== "unmapped_columns") throw problem;
    const asked = [...mapping.querySelectorAll("select")].map((select) => select.name);
    const fresh = problem.columns.filter((name) => !asked.includes(`column:${name}`));
    mapping.append(...fresh.map((name) => choice(`What does the column “${name}” say?`, `column:${name}`, MEANINGS)));
    throw new Error("Nothing was imported yet. Say what these columns mean, and choose Import again.");
  }

  async function run(data) {
    const { listing, byPath } = index(folder.querySelector("input").files);
    const [csv, dry_run] = [data.get("table"), data.has("dry_run")];
    if (!csv.name && !listing) throw new Error("Choose a folder of photos, a table, or both.");
    const source = csv.name ? { table: csv } : { listing: new Blob([listing]) };
    const choices = Object.fromEntries(["consent", "modality", "encoding", "dates"].map((name) => [name, data.get(name)]));
    const mapped = [...data].filter(([name, meaning]) => name.startsWith("column:") && meaning);
    const columns = JSON.stringify(Object.fromEntries(mapped.map(([name, meaning]) => [name.slice("column:".length), meaning])));
    const { entries, refusals, ignored_columns } = await api("POST", "import/plan", multipart({ ...source, ...choices, columns })).catch(askAbout);
    const counts = { limited: 0, created: 0, existing: 0, refused: refusals.length };
    Object.assign(progress, { max: entries.length || 1, value: 0 });
    report.hidden = false;

    function show() {
      fill(summary, `${counted(counts.created, "person", "people")} added, ${counts.existing} there already, ${counts.refused} refused.`, counts.limited > 0 && ` Access was ended or shortened for ${counts.limited}.`);
      if (refused.querySelectorAll("tbody tr").length !== refusals.length || !progress.value) fill(refused, table(refusals, COLUMNS, "Nothing was refused."));
    }
    show();
    for (const entry of entries) {
      if (signal.aborted) return;
      const photos = entry.photos.map(({ path }) => byPath.get(path.replace(/^\.\//, "")) ?? new Blob());
      const form = multipart({ entry: JSON.stringify(entry), photos, dry_run });
      const result = await api("POST", "import/person", form).catch((problem) => {
        if (problem.status !== 413) throw problem;
        return { person: "refused", refusals: [{ ...entry, detail: problem.message }] };
      });
      counts[result.person] += 1;
      counts.limited += result.limited ? 1 : 0;
      refusals.push(...result.refusals);
      progress.value += 1;
      show();
    }
    const ignored = ignored_columns.length ? ` These columns were ignored: ${ignored_columns.join(", ")}.` : "";
    return (dry_run ? "That was only a check: nothing was stored." : "The import is finished.") + ignored;
  }

  const fields = [
    h(
      "div.columns",
      {},
      folder,
      field("Table", { name: "table", type: "file", accept: ".csv,.tsv,.txt", onchange: () => fill(mapping) }, "Optional. A CSV with the columns external_id and name, and perhaps badges, groups, palm and face."),
    ),
    h(
      "div.fields",
      {},
      choice("The photos show", "modality", MODALITIES),
      field("How did they agree?", { name: "consent" }, "Unless the table says: written, spoken or electronic."),
      choice("The table's letters", "encoding", ENCODINGS),
      choice("The table's dates", "dates", DATES),
    ),
    mapping,
    tick("Only check, and store nothing", { name: "dry_run" }),
  ];
  const about = h("p.quiet", {}, "Keep this page open while it runs. If it stops, start it again: nobody is added twice.");
  return [heading("Import"), card("", about, form(fields, "Import", run)), report];
}
