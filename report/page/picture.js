// Maps of memory, blocks, threads and errors.

const USUAL_COLUMNS = 256;
const MOST_COLUMNS = 2048;
const CANVAS_PADDING = 10;
const PICTURE_HEIGHT = 200;
const LARGEST_CELL = 16;
const TALLEST_CANVAS = 16384;

// Cells of a long, flat picture grow taller, so that its rows can be told apart.
function paint(canvas, {cells, legend, palette}, columns) {
  const room = canvas.closest('.canvas').clientWidth - 2 * CANVAS_PADDING;
  const rows = Math.ceil(cells.length / columns);
  const width = Math.max(1, Math.min(LARGEST_CELL, Math.floor(room / columns), Math.floor(TALLEST_CANVAS / rows)));
  const height = Math.max(width, Math.min(LARGEST_CELL, Math.floor(PICTURE_HEIGHT / rows)));
  const gap = width >= 8 ? 1 : 0;
  // Smoothing keeps a lone cell from being dropped when the picture has to shrink.
  canvas.style.imageRendering = columns > room ? 'auto' : 'pixelated';
  [canvas.width, canvas.height] = [columns * width, rows * height];
  const style = getComputedStyle(document.documentElement);
  const context = canvas.getContext('2d');
  legend.forEach((name, kind) => {
    context.fillStyle = style.getPropertyValue(`--${palette}-${kind}`);
    for (let at = cells.indexOf(kind); at >= 0; at = cells.indexOf(kind, at + 1)) {
      context.fillRect(at % columns * width, Math.floor(at / columns) * height, width - gap, height - gap);
    }
  });
}

function placeRing(ring, {cells, marker, unitsPerCell}, columns) {
  const index = Math.floor(marker / unitsPerCell);
  ring.style.left = `${(index % columns + 0.5) / columns * 100}%`;
  ring.style.top = `${(Math.floor(index / columns) + 0.5) / Math.ceil(cells.length / columns) * 100}%`;
  const pane = ring.closest('.canvas');
  pane.scrollTop = ring.offsetTop - pane.clientHeight / 2;
}

function pictureView(picture) {
  const {cells, legend, unit, unitsPerCell} = picture;
  const fewest = Math.ceil(cells.length / TALLEST_CANVAS);
  const squarish = 2 ** Math.ceil(Math.log2(Math.sqrt(cells.length * 2)));
  const suggested = picture.unitsPerRow / unitsPerCell;
  const fits = Number.isInteger(suggested) && suggested >= Math.max(1, fewest) && suggested <= MOST_COLUMNS;
  let columns = Math.min(cells.length, fits ? suggested : Math.min(USUAL_COLUMNS, Math.max(32, squarish)));

  const readout = element('span');
  const canvas = element('canvas', {role: 'img', ariaLabel: picture.title});
  canvas.onmousemove = event => {
    const row = Math.floor(event.offsetY / canvas.clientHeight * Math.ceil(cells.length / columns));
    const index = row * columns + Math.floor(event.offsetX / canvas.clientWidth * columns);
    readout.textContent = index < cells.length ? `${unit} ${index * unitsPerCell}: ${legend[cells[index]]}` : '';
  };
  const width = element('input', {type: 'number', value: columns * unitsPerCell, min: unitsPerCell, step: unitsPerCell});
  const ring = picture.marker !== undefined && element('.ring');
  const draw = () => {
    paint(canvas, picture, columns);
    if (ring) placeRing(ring, picture, columns);
  };
  width.oninput = () => {
    columns = Math.min(cells.length, TALLEST_CANVAS, Math.max(1, fewest, Math.round(width.value / unitsPerCell)));
    draw();
  };

  const keys = legend.map((name, kind) => {
    const swatch = element('i');
    swatch.style.background = `var(--${picture.palette}-${kind})`;
    return cells.includes(kind) && element('span', swatch, name);
  });
  const scale = unitsPerCell > 1 ? ` A cell is ${plural(unitsPerCell, unit)}.` : '';
  return Object.assign(
      section(picture.title, element('.canvas', element('.frame', canvas, ring)), element('.legend', keys), element('p.faint', picture.caption + scale),
              element('label', cells.length > 32 && [`${unit}s in a row`, width], readout)),
      {draw});
}
