/** Ties the gene table to the plot beside it, and gives a function that shows a gene by its row. */
async function explore(card, grid) {
  const [{ samples, blockGenes, curves }, held] = await Promise.all([card.dataset.layout, card.dataset.held].map(unpack));
  const [plot, blocks, fits] = [card.querySelector(".plot"), card.dataset.blocks.split(" "), new Map(curves)];
  const rows = [...held.keys()].filter((row) => held[row]);
  const columns = new Map(samples.map((sample, column) => [sample, column]));
  await draw(plot);
  grid.onSelect = async (gene) => {
    const place = rows.indexOf(gene);
    const absent = place < 0;
    const counts = absent ? [] : await unpack(blocks[Math.floor(place / blockGenes)]);
    if (gene !== grid.selected) return;
    card.querySelector("h3").textContent = geneLabel(grid, gene);
    card.querySelector(".absent").hidden = !absent;
    plot.hidden = card.querySelector("figcaption").hidden = absent;
    if (absent) return;
    const height = (sample) => (sample === null ? null : counts[(place % blockGenes) * samples.length + columns.get(sample)]);
    const mean = (group) => (group.length ? Math.exp(group.reduce((sum, sample) => sum + Math.log(height(sample)), 0) / group.length) : null);
    const heights = ({ meta }) => (meta ? (meta.samples?.map(height) ?? meta.means?.map(mean) ?? fits.get(gene)?.[meta.curve] ?? []) : [null]);
    await Plotly.update(plot, { y: plot.data.map(heights) }, { "yaxis.autorange": true });
  };
  await grid.reveal(grid.order[0]);
  // On a narrow screen the plot is below the table.
  grid.element.querySelector("tbody").onclick = () => card.scrollIntoView({ behavior: "smooth", block: "nearest" });
  return (row) => {
    grid.reveal(row);
    card.closest("section").scrollIntoView({ behavior: "smooth" });
  };
}

/** Fills the tables and draws the plots under an element, and gives its tables by id. */
async function activate(root) {
  const [plots, card] = [root.querySelectorAll(".cards .plot"), root.querySelector(".explorer")];
  const loaded = await Promise.all([...root.querySelectorAll(".grid")].map(Grid.load));
  const grids = Object.fromEntries(loaded.map((grid) => [grid.element.id, grid]));
  const grid = card && grids[card.previousElementSibling.id];
  const genes = card && { grid, show: await explore(card, grid) };
  for (const element of plots) await draw(element, genes);
  return grids;
}

/** Lets the reader choose among the comparisons. Only the chosen one is in the document. */
function offerComparisons(grid) {
  const [menu, place, views] = [document.querySelector("nav select"), document.getElementById("comparison"), document.querySelectorAll("template")];
  let drawing = Promise.resolve();
  const show = (index, scroll) =>
    (drawing = drawing.then(async () => {
      delete document.body.dataset.ready;
      menu.selectedIndex = index;
      place.querySelectorAll(".plot").forEach((plot) => Plotly.purge(plot));
      place.replaceChildren(views[index].content.cloneNode(true));
      if (scroll) place.scrollIntoView();
      await activate(place);
      document.body.dataset.ready = "";
    }));
  // Of a screen, only the first rows have a view.
  [grid.selected, grid.onSelect, grid.selectable] = [0, (index) => show(index, true), views.length];
  grid.show(0);
  menu.onchange = () => grid.select(menu.selectedIndex);
  return show(0, false);
}

const { "comparisons-table": comparisons } = await activate(document.querySelector("main"));
if (comparisons) await offerComparisons(comparisons);
document.body.dataset.ready = "";
