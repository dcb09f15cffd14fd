// Source and PTX, side by side. A click on a line of either marks what belongs to it in both.

const KEYWORDS = `__\\w+__ auto bool break case char class const constexpr continue def default do double elif else
  enum extern false float for from if import in inline int long namespace nullptr return short signed sizeof static
  struct switch template true typename unsigned using void volatile while`.split(/\s+/).join('|');
const SOURCE_TOKENS = new RegExp(
    String.raw`(?<comment>\/\/.*|\/\*.*?(?:\*\/|$)|#\s.*)|(?<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|` +
    String.raw`(?<number>\b\d[\w.]*)|(?<keyword>#\w+|\b(?:${KEYWORDS})\b)`, 'g');
const PTX_TOKENS = /(?<keyword>(?<=^(?:@\S+ )?)[a-z][\w.:]*)|(?<number>(?<![\w%$])\d\w*)|(?<string>\$\w+)/g;

function highlight(text, tokens) {
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(tokens)) {
    const kind = Object.keys(match.groups).find(name => match.groups[name] !== undefined);
    parts.push(text.slice(done, match.index), element(`span.${kind}`, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}

function centre(pane, row) {
  if (row) pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
}

class CodeView {
  constructor(finding, listing) {
    this.finding = finding;
    this.title = element('h3');
    this.source = element('.pane.source');
    this.ptx = element('.pane.ptx', listing.map(([number, text, file, line]) => {
      const row = element('.row', {place: {file, line}, onclick: () => this.show(row.place, this.ptx)},
                          element('b', number || ''), highlight(text, PTX_TOKENS));
      row.classList.toggle('fault', number === finding.location.ptx?.line);
      return row;
    }));
    const hasSource = [finding.location, ...finding.related].some(lineText);
    this.node = element('.pair', hasSource && element('section', this.title, this.source),
                        listing.length > 0 && section('PTX', this.ptx));
  }

  open(file) {
    this.file = file;
    const {name, lines} = sourceOf(file);
    const isAt = line => place => place.file === file && place.line === line;
    this.title.textContent = name;
    this.source.replaceChildren(...lines.map(([line, text], index) => {
      const row = element('.row', {place: {file, line}, onclick: () => this.show(row.place, this.source)},
                          element('b', line), highlight(text, SOURCE_TOKENS));
      row.classList.toggle('fault', isAt(line)(this.finding.location));
      row.classList.toggle('noted', this.finding.related.some(isAt(line)));
      row.classList.toggle('after-gap', index > 0 && lines[index - 1][0] !== line - 1);
      return row;
    }));
  }

  // The pane that was clicked stays where it is.
  show({file, line, ptx}, clicked) {
    if (file !== this.file && sourceOf(file).lines.length > 0) this.open(file);
    for (const pane of [this.source, this.ptx]) {
      const rows = [...pane.children];
      const isTied = row => line && row.place.file === file && row.place.line === line;
      for (const row of rows) row.classList.toggle('tied', Boolean(isTied(row)));
      const exact = pane === this.ptx && ptx && rows.find(row => row.firstChild.textContent === `${ptx.line}`);
      if (pane !== clicked) centre(pane, exact || rows.find(isTied));
    }
  }

  link(place, selector = 'a.place', ...children) {
    const onclick = event => {
      event.preventDefault();
      this.show(place);
      this.node.scrollIntoView({block: 'nearest'});
    };
    return element(selector, {href: '', onclick}, ...(children.length > 0 ? children : [placeName(place)]));
  }
}
