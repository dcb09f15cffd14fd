// The chain of causes, in layers by distance from the value in question.

function layersOf(nodes) {
  const seen = new Set([0]);
  const layers = [[0]];
  for (const layer of layers) {
    const next = layer.flatMap(index => nodes[index].inputs).filter(index => !seen.has(index) && seen.add(index));
    if (next.length > 0) layers.push(next);
  }
  return layers;
}

// An input from a layer that is not the next one, as in a loop, is dashed and goes round the side.
function edgePath(user, input, isNext) {
  const path = document.createElementNS('http://www.w3.org/2000/svg', 'path');
  if (isNext) {
    const [x1, y1] = [input.offsetLeft + input.offsetWidth / 2, input.offsetTop];
    const [x2, y2] = [user.offsetLeft + user.offsetWidth / 2, user.offsetTop + user.offsetHeight];
    path.setAttribute('d', `M${x1} ${y1} C${x1} ${y1 - 16} ${x2} ${y2 + 22} ${x2} ${y2} m-4 6 l4 -6 l4 6`);
  } else {
    const [x1, y1] = [input.offsetLeft + input.offsetWidth, input.offsetTop + 22];
    const [x2, y2] = [user.offsetLeft + user.offsetWidth, user.offsetTop + 8];
    path.setAttribute('d', `M${x1} ${y1} C${x1 + 30} ${y1} ${x2 + 30} ${y2} ${x2} ${y2} m6 -4 l-6 4 l6 4`);
    path.setAttribute('stroke-dasharray', '4 2');
  }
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
  const draw = () => edges.replaceChildren(...layers.flat().flatMap(user => nodes[user].inputs.map(
      input => edgePath(boxes[user], boxes[input], depthOf(input) === depthOf(user) + 1))));
  new ResizeObserver(draw).observe(graph);
  return Object.assign(section('Why: each value comes from those below it', graph), {draw});
}
