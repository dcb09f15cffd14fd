// The chain of causes, in layers by distance from the value in question.

// A node lies below all that use it, unless a loop makes that impossible.
function layersOf(nodes) {
  const seen = new Set();
  const order = [];
  const visit = index => {
    if (seen.has(index)) return;
    seen.add(index);
    nodes[index].inputs.toReversed().forEach(visit);
    order.unshift(index);
  };
  visit(0);
  const depths = nodes.map(() => 0);
  const layers = [];
  order.forEach((index, at) => {
    (layers[depths[index]] ??= []).push(index);
    for (const input of nodes[index].inputs) {
      if (order.indexOf(input) > at) depths[input] = Math.max(depths[input], depths[index] + 1);
    }
  });
  return layers;
}

const rightOf = box => box.offsetLeft + box.offsetWidth;
const bottomOf = box => box.offsetTop + box.offsetHeight;
const ARROW = 'm-4 6 l4 -6 l4 6';

// An edge goes round the boxes of the layers that it `passes`. It is dashed if it closes a loop.
function edgePath(user, input, passes) {
  const path = document.createElementNS('http://www.w3.org/2000/svg', 'path');
  const [top, bottom] = [input.offsetTop, bottomOf(user)];
  if (passes.length === 0) {
    const [from, to] = [input, user].map(box => box.offsetLeft + box.offsetWidth / 2);
    path.setAttribute('d', `M${from} ${top} C${from} ${top - 16} ${to} ${bottom + 22} ${to} ${bottom} ${ARROW}`);
    return path;
  }
  const side = Math.max(...passes.map(rightOf)) + 12;
  const [from, to] = [input, user].map(box => Math.min(side, rightOf(box) - 20));
  path.setAttribute('d', `M${from} ${top} v-10 H${side} V${bottomOf(user.parentNode) + 12} H${to} V${bottom} ${ARROW}`);
  if (top < bottom) path.setAttribute('stroke-dasharray', '4 2');
  return path;
}

function graphView(nodes, code) {
  const boxes = nodes.map(node => {
    const parts = [
      element('', element('b', node.value), ' ', element('span.place', placeName(node))),
      element('', highlight(lineText(node), SOURCE_TOKENS)),
      node.details.map(detail => element('.faint', detail)),
    ];
    const box = node.line ? code.link(node, 'a.node', ...parts) : element('.node', ...parts);
    box.classList.toggle('notable', node.notable);
    return box;
  });
  const layers = layersOf(nodes);
  const depthOf = index => layers.findIndex(layer => layer.includes(index));
  const edges = document.createElementNS('http://www.w3.org/2000/svg', 'svg');
  const graph = element('.graph', edges, layers.map(layer => element('.layer', layer.map(index => boxes[index]))));
  const between = (user, input) => user < input ? layers.slice(user + 1, input) : layers.slice(input, user + 1);
  const draw = () => edges.replaceChildren(...layers.flat().flatMap(user => nodes[user].inputs.map(
      input => edgePath(boxes[user], boxes[input], between(depthOf(user), depthOf(input)).flat().map(at => boxes[at])))));
  new ResizeObserver(draw).observe(graph);
  return Object.assign(section('Why: each value comes from those below it', graph), {draw});
}
