// Maps of memory, blocks, threads and errors.

const PICTURE_WIDTH = 512;
const LARGEST_CELL = 16;
const TALLEST_CANVAS = 16384;

function paint(canvas, picture, columns) {
  const {cells, palette, marker, unitsPerCell} = picture;
  const rows = Math.ceil(cells.length / columns);
  const size = Math.max(1, Math.min(LARGEST_CELL, Math.floor(PICTURE_WIDTH / columns), Math.floor(TALLEST_CANVAS / rows)));
  const gap = size >= 8 ? 1 : 0;
  [canvas.width, canvas.height] = [columns * size, rows * size];
  const style = getComputedStyle(document.documentElement);
  const context = canvas.getContext('2d');
  const corner = index => [index % columns * size, Math.floor(index / columns) * size];
  picture.legend.forEach((name, kind) => {
    context.fillStyle = style.getPropertyValue(`--${palette}-${kind}`);
    for (let at = cells.indexOf(kind); at >= 0; at = cells.indexOf(kind, at + 1)) {
      context.fillRect(...corner(at), size - gap, size - gap);
    }
  });
  if (marker === undefined) return;
  const [x, y] = corner(Math.floor(marker / unitsPerCell));
  context.strokeStyle = style.getPropertyValue('--link');
  context.lineWidth = 2;
  context.beginPath();
  context.arc(x + size / 2, y + size / 2, Math.max(7, size * 0.8), 0, 2 * Math.PI);
  context.stroke();
}

function pictureView(picture) {
  const {cells, legend, unit, unitsPerCell} = picture;
  const fewest = Math.ceil(cells.length / TALLEST_CANVAS);
  const squarish = 2 ** Math.ceil(Math.log2(Math.sqrt(cells.length * 2)));
  const suggested = picture.unitsPerRow / unitsPerCell;
  const fits = Number.isInteger(suggested) && suggested >= Math.max(1, fewest) && suggested <= 4 * PICTURE_WIDTH;
  let columns = Math.min(cells.length, fits ? suggested : Math.max(32, squarish));

  const readout = element('span');
  const canvas = element('canvas', {role: 'img', ariaLabel: picture.title});
  canvas.onmousemove = event => {
    const size = canvas.clientWidth / columns;
    const index = Math.floor(event.offsetY / size) * columns + Math.floor(event.offsetX / size);
    readout.textContent = index < cells.length ? `${unit} ${index * unitsPerCell}: ${legend[cells[index]]}` : '';
  };
  const width = element('input', {type: 'number', value: columns * unitsPerCell, min: unitsPerCell, step: unitsPerCell});
  const draw = () => paint(canvas, picture, columns);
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
      section(picture.title, element('.canvas', canvas), element('.legend', keys), element('p.faint', picture.caption + scale),
              element('label', `${unit}s in a row`, width, readout)),
      {draw});
}
