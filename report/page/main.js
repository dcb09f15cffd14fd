// The page shows one finding at a time. The fragment of its address says which, counting from 1.

const NO_ILLUSTRATION = {label: '', graph: [], pictures: [], listing: []};
const illustrationOf = index => data.illustrations[index] ?? NO_ILLUSTRATION;
const badge = (finding, index) => element(`span.kind.${finding.severity}`, illustrationOf(index).label || finding.kind);

function summaryView(finding, index, code) {
  const facts = [];
  const add = (name, ...value) => facts.push(element('dt', name), element('dd', ...value));
  const coordinates = at => `(${at.join(',')})`;
  if (placeName(finding.location)) add('at', code.link(finding.location));
  if (finding.kernel) {
    add('in', element('code', finding.kernel), `, launch ${finding.launch}`, finding.child ? `, child ${finding.child}` : '',
        `, block ${coordinates(finding.block)}, thread ${coordinates(finding.thread)}`);
  }
  if (finding.count > 1) add('count', plural(finding.count, 'time'));
  if (finding.location.ptx) add('ptx', element('code', finding.location.ptx.instruction));
  if (finding.operands) add('values', element('code', finding.operands.map(each => `${each.name} = ${each.value}`).join(', ')));
  finding.related.forEach((note, at) => {
    const role = note.role === finding.related[at - 1]?.role ? '' : note.role;
    add(role, placeName(note) && [code.link(note), ' '], note.message);
  });
  if (finding.hint) add('hint', finding.hint);
  return element('section', element('h2', badge(finding, index), finding.message), element('dl', facts));
}

function timelineView() {
  const streams = [...new Set(data.timeline.map(([, stream]) => stream))].sort((a, b) => a - b);
  const rows = streams.map((stream, row) => element('span', {style: `grid-row: ${row + 1}`}, stream ? `stream ${stream}` : 'default stream'));
  const bars = data.timeline.map(([number, stream, kernel, shape], column) => {
    const found = data.findings.findIndex((finding, index) => (finding.launch ?? illustrationOf(index).launch) === number);
    return element(found >= 0 ? 'a.launch' : '.launch', {
      title: `launch ${number}: ${kernel}${shape}`,
      style: `grid-area: ${streams.indexOf(stream) + 1} / ${column + 2}`,
      ...(found >= 0 && {href: `#${found + 1}`}),
    }, `${number} ${kernel}`);
  });
  const style = `grid-template-columns: max-content repeat(${bars.length}, minmax(4px, 180px))`;
  return section('Launches, in the order that they ran', element(bars.length > 40 ? '.timeline.dense' : '.timeline', {style}, rows, bars));
}

function tableView([title, [headings, ...rows]]) {
  const row = (tag, cells) => element('tr', cells.map(cell => element(tag, cell)));
  return section(title, element('table', row('th', headings), rows.map(cells => row('td', cells))));
}

function headingWithoutFindings() {
  if (data.summary) return data.heading;
  if (!data.finished) return 'No findings so far';
  return data.reached_emulator ? 'No findings' : 'Nothing reached the emulator, so nothing was checked';
}

function render() {
  const index = Math.min(Math.max(parseInt(location.hash.slice(1)) || 1, 1), data.findings.length) - 1;
  const finding = data.findings[index];
  const {graph, pictures, listing} = illustrationOf(index);
  const code = finding && new CodeView(finding, listing);
  const maps = pictures.map(pictureView);
  const chain = graph.length > 0 && graphView(graph, code);
  const main = element(
      'main', finding ? [summaryView(finding, index, code), code.node] : element('section', element('h2', headingWithoutFindings())),
      data.tables.map(tableView), maps.length > 0 && element('.pictures', maps), chain, data.timeline.length > 0 && timelineView(),
      [...data.notes, ...data.notices].map(notice => element('p.faint', notice)));

  const nav = data.findings.length > 1 && element('nav', data.findings.map((each, number) => element(
      'a', {href: `#${number + 1}`, ariaCurrent: number === index ? 'true' : null}, badge(each, number),
      element('span.place', placeName(each.location)), element('.faint', each.message))));
  const counts = ['error', 'warning'].map(severity => {
    const count = data.findings.filter(each => each.severity === severity).length;
    return count > 0 && element(`b.${severity}`, plural(count, severity));
  });
  document.body.replaceChildren(
      element('header', element('h1', 'ptxemu'), element('code', data.title), data.summary ? element('b', data.summary) : counts,
              !data.finished && element('b.error', 'the run did not finish'),
              data.suppressed > 0 && element('span.faint', `${data.suppressed} suppressed`)),
      element(nav ? '.layout' : '.layout.single', nav, main));

  window.onresize = () => [...maps, chain].forEach(view => view.draw?.());
  window.onresize();
  if (finding) code.show([finding.location, ...finding.related].find(lineText) ?? finding.location);
}

addEventListener('hashchange', render);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', render);
render();
