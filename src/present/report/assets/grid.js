const PAGE_ROWS = 15;
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const collator = new Intl.Collator("en", { numeric: true });

function cellText(value, kind, name) {
  if (value === 0 && /^(pvalue|padj)/.test(name)) return "<1e-300";
  if (value === null || kind === "text" || kind === "flag") return String(value ?? "");
  const size = Math.abs(value);
  const digits = kind === "integer" || size === 0 || size >= 100 ? WHOLE.format(size) : size < 1e-3 ? size.toExponential(1) : size.toPrecision(3);
  return (value < 0 ? "−" : "") + digits;
}

/** A cell of a CSV file. An apostrophe keeps a spreadsheet from reading text as a formula. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const guarded = /^(\s*[=+@-]|[\t\r])/.test(value) && !/^[+-]?(\d+\.?\d*)?$/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

/** A table that can be searched, sorted and saved. Only one page of its rows is ever in the document. */
class Grid {
  selected = null;
  onSelect = null;
  selectable = Infinity;
  #page = 0;

  static async load(element) {
    const column = async (head) => ({ head, name: head.textContent, kind: head.className, cells: await unpack(head.dataset.cells) });
    return new Grid(element, await Promise.all([...element.querySelectorAll("th")].map(column)), await unpack(element.dataset.first));
  }

  constructor(element, columns, first) {
    this.element = element;
    this.columns = columns;
    const all = [...columns[0].cells.keys()];
    this.order = [...new Set(first.concat(all))];
    const searched = columns.filter(({ kind, name }) => kind === "text" && name !== "status");
    // Each gene of a set is a word of its own, so that an exact match finds it first.
    const words = ({ name, cells }, row) => (name === "genes" ? cells[row].replaceAll(", ", "\n") : cells[row]);
    this.words = all.map((row) => `\n${searched.map((column) => words(column, row)).join("\n")}\n`.toLowerCase());
    [this.search, this.calledOnly] = element.querySelectorAll("input");
    this.search.oninput = this.calledOnly.onchange = () => this.filter();
    element.querySelector(".previous").onclick = () => this.show(this.#page - 1);
    element.querySelector(".next").onclick = () => this.show(this.#page + 1);
    element.querySelector(".save").onclick = () => this.save();
    for (const column of columns) column.head.onclick = () => this.sort(column);
    this.filter();
  }

  cells(name) {
    return this.columns.find((column) => column.name === name)?.cells;
  }

  cell(name, row) {
    return this.cells(name)?.[row];
  }

  /** Downloads the rows that match the search, in the order shown. */
  save() {
    const lines = [this.columns.map(({ name }) => name), ...this.rows.map((row) => this.columns.map(({ cells }) => cells[row]))];
    // Without a byte-order mark, Excel misreads accents.
    const file = new Blob(["\ufeff", ...lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`)], { type: "text/csv" });
    const name = [this.element.closest("article")?.querySelector(".name").textContent, this.element.dataset.noun].filter(Boolean).join(" ");
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
  }

  /** Keeps the rows that match the search, exact matches first. */
  filter() {
    const query = this.search.value.trim().toLowerCase();
    const rows = this.order.filter((row) => this.words[row].includes(query) && (!this.calledOnly.checked || this.cell("significant", row)));
    const exact = (row) => query !== "" && this.words[row].includes(`\n${query}\n`);
    this.rows = rows.filter(exact).concat(rows.filter((row) => !exact(row)));
    this.show(0);
  }

  /** Sorts by a column, the other way round at each click. Empty cells stay last. */
  sort({ head, kind, cells }) {
    const sign = head.ariaSort === "ascending" ? -1 : 1;
    for (const column of this.columns) column.head.ariaSort = null;
    head.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = kind === "text" ? collator.compare : (a, b) => a - b;
    const empty = (row) => cells[row] === null || cells[row] === "";
    this.order.sort((a, b) => empty(a) - empty(b) || sign * compare(cells[a], cells[b]) || a - b);
    this.filter();
  }

  show(page) {
    this.#page = page;
    const [start, total] = [page * PAGE_ROWS, this.rows.length];
    const shown = this.rows.slice(start, start + PAGE_ROWS);
    this.element.querySelector("tbody").replaceChildren(...shown.map((row) => this.#line(row)));
    const { noun } = this.element.dataset;
    this.element.querySelector("output").textContent = total
      ? `${WHOLE.format(start + 1)} to ${WHOLE.format(start + shown.length)} of ${WHOLE.format(total)} ${noun}`
      : `No ${noun} match`;
    for (const button of this.element.querySelectorAll(".previous, .next")) button.hidden = total <= PAGE_ROWS;
    this.element.querySelector(".previous").disabled = page === 0;
    this.element.querySelector(".next").disabled = start + PAGE_ROWS >= total;
  }

  select(row) {
    this.selected = row;
    for (const line of this.element.querySelectorAll("tbody tr")) line.classList.toggle("selected", line.row === row);
    return this.onSelect(row);
  }

  /** Selects a row and turns to its page, lifting a filter that hides it. */
  reveal(row) {
    if (!this.rows.includes(row)) {
      this.search.value = "";
      this.calledOnly.checked = false;
      this.filter();
    }
    this.show(Math.floor(this.rows.indexOf(row) / PAGE_ROWS));
    return this.select(row);
  }

  #line(row) {
    const line = Object.assign(document.createElement("tr"), { row });
    line.classList.toggle("called", this.cell("significant", row) === true);
    line.classList.toggle("selected", row === this.selected);
    for (const { name, kind, cells } of this.columns.filter(({ head }) => !head.hidden)) {
      Object.assign(line.insertCell(), { className: kind, textContent: cellText(cells[row], kind, name), title: cells[row] ?? "" });
    }
    if (this.onSelect && row < this.selectable) {
      line.tabIndex = 0;
      line.onclick = () => this.select(row);
      line.onkeydown = ({ key }) => key === "Enter" && this.select(row);
    }
    return line;
  }
}
