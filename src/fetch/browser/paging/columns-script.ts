// This function runs inside the page, from its source text, so it must stand alone.

/** Gathers the cells of the largest box that scrolls sideways, as it is taken from one side to the other. */
export function createCellGatherer() {
  /** Wider than any grid, in pixels. */
  const LINE = 1e7;
  const root = document.scrollingElement ?? document.documentElement;
  const within = (parent: ParentNode): Element[] =>
    [...parent.querySelectorAll('*')].flatMap((each) => (each.shadowRoot ? [each, ...within(each.shadowRoot)] : each));
  const scrolls = (element: Element): boolean =>
    element.clientWidth > 0 &&
    element.scrollWidth > element.clientWidth + 1 &&
    (element === root || /auto|scroll/.test(getComputedStyle(element).overflowX));
  const area = ({ clientWidth, clientHeight }: Element): number => clientWidth * clientHeight;
  const [box] = within(document)
    .filter(scrolls)
    .sort((a, b) => area(b) - area(a));

  const listStops = ({ scrollLeft, scrollWidth, clientWidth }: Element): number[] => {
    const [end, step] = [scrollWidth - clientWidth, 0.9 * clientWidth];
    const stops = Array.from({ length: Math.ceil(end / step) + 1 }, (_, index) => Math.min(index * step, end));
    return Math.abs(scrollLeft) > end / 2 ? stops.reverse() : stops;
  };
  const direction = box && getComputedStyle(box).direction === 'rtl' ? -1 : 1;
  const stops = box ? listStops(box) : [];

  /** Without roles, a row is what holds elements side by side. */
  const findPlainRows = (parent: Element): Element[] => {
    const [first, ...others] = [...parent.children].map((it) => it.getBoundingClientRect()).filter((it) => it.width);
    const isRow = others.some(({ top, left }) => top === first?.top && Math.abs(left - first.left) >= first.width / 2);
    return isRow ? [parent] : [...parent.children].flatMap(findPlainRows);
  };
  /** A grid may draw a row anew, so it is known by its place. Pinned columns make several rows at one height. */
  const findRows = (): Map<string, Element> => {
    const rows = new Map<string, Element>();
    if (!box) return rows;
    // The header often has a box of its own, which follows the body's.
    const marked = (box.closest('[role$=grid], [role=table]') ?? box).querySelectorAll('[role=row], tr');
    for (const row of marked.length ? marked : findPlainRows(box)) {
      let key = row.getAttribute('aria-rowindex') ?? `${Math.round(row.getBoundingClientRect().top)}px`;
      while (rows.has(key)) key += '+';
      rows.set(key, row);
    }
    return rows;
  };
  /** A row may group its cells, as pinned and scrolling ones. */
  const findGroups = (row: Element): Element[] => {
    const cells = row.querySelectorAll('[role$=cell], [role$=header]');
    const own = [...cells].filter((cell) => cell.closest('[role=row], tr') === row);
    return own.length ? [...new Set(own.flatMap((cell) => cell.parentElement ?? []))] : [row];
  };
  const listGroups = (): [key: string, group: Element][] =>
    [...findRows()].flatMap(([key, row]) =>
      findGroups(row).map((group, index): [string, Element] => [`${key} ${index}`, group]),
    );

  /** A group's cells, each with a number that sorts it among those that are drawn at other times. */
  const placeCells = (group: Element): [place: number, cell: Element][] => {
    const indexed = [...group.querySelectorAll(':scope > [aria-colindex]')];
    if (indexed.length) return indexed.map((cell) => [Number(cell.getAttribute('aria-colindex')), cell]);
    const origin = group.getBoundingClientRect();
    // A spacer stands in for the columns that are not drawn.
    const isSpacer = (cell: Element, index: number): boolean =>
      !cell.hasChildNodes() && !cell.matches('[role$=cell]') && [0, group.childElementCount - 1].includes(index);
    return [...group.children].flatMap((cell, index): [number, Element][] => {
      if (isSpacer(cell, index)) return [];
      const { left, top, width } = cell.getBoundingClientRect();
      const { position } = getComputedStyle(cell);
      if (!width || /sticky|fixed/.test(position)) return [[index - LINE, cell]];
      // A grid that has no row elements keeps all its lines in one group.
      const line = position === 'absolute' ? Math.round(top - origin.top) : 0;
      return [[line * LINE + Math.round(direction * (left - origin.left + group.scrollLeft)), cell]];
    });
  };

  /** Copies of each group's cells, by their place. */
  const gathered = new Map<string, Map<number, Node>>();
  const gather = (): void => {
    for (const [key, group] of listGroups()) {
      const cells = gathered.get(key) ?? new Map<number, Node>();
      for (const [place, cell] of placeCells(group)) cells.set(place, cell.cloneNode(true));
      gathered.set(key, cells);
    }
  };
  const replaced = new Map<Element, Node[]>();

  return {
    /** Gathers the cells that are drawn, and scrolls on. Says whether there was further to go. */
    async advance(): Promise<boolean> {
      gather();
      const from = box?.scrollLeft;
      while (box && stops.length && box.scrollLeft === from) {
        box.scrollTo({ left: direction * (stops.shift() ?? 0), behavior: 'instant' });
      }
      if (box?.scrollLeft === from) return false;
      await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
      return true;
    },
    /** Puts all its cells into each row that lacks some, and says whether any did. */
    fill(): boolean {
      const lacking = listGroups().flatMap(([key, group]) => {
        const cells = [...(gathered.get(key) ?? [])].sort(([a], [b]) => a - b).map(([, cell]) => cell);
        return cells.length > placeCells(group).length ? { group, cells } : [];
      });
      // What has only moved, as a slide does, is in the page already.
      const isVirtual = lacking.some(
        ({ group, cells }) =>
          group.querySelector('[aria-colindex]') ||
          cells.some(({ textContent }) => !group.textContent?.includes(textContent ?? '')),
      );
      for (const { group, cells } of isVirtual ? lacking : []) {
        replaced.set(group, [...group.childNodes]);
        group.replaceChildren(...cells);
      }
      return isVirtual;
    },
    /** Gives the page its own cells back. */
    restore(): void {
      for (const [group, cells] of replaced) group.replaceChildren(...cells);
    },
  };
}
