// Everything of the user's enters the page as a text node or an attribute's value, never as markup.

const data = JSON.parse(document.getElementById('data').textContent);

// element('a.place', {href}, 'text', child...)
function element(selector, ...rest) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag || 'div');
  if (classes.length > 0) node.classList.add(...classes);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  node.append(...rest.flat().filter(child => child || child === 0));
  return Object.assign(node, properties);
}

const section = (title, ...children) => element('section', element('h3', title), ...children);
const plural = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
const sourceOf = file => Object.hasOwn(data.sources, file) ? data.sources[file] : {name: file, lines: []};
const lineText = ({file, line}) => sourceOf(file).lines.find(([number]) => number === line)?.[1].trim() ?? '';

function placeName(place) {
  if (place.line) return `${sourceOf(place.file).name}:${place.line}`;
  return place.ptx ? `${place.ptx.module}:${place.ptx.line}` : place.function ?? place.call ?? '';
}
