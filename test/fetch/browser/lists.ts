export const upTo = (last: number): number[] => Array.from({ length: last }, (_, index) => index + 1);

/** Three screens, whose rows come from `api` and are drawn one by one. The button is disabled while they load. */
export function buttonList({ api = '/api', keeps = false, atEnd = 'next.disabled = true' } = {}): string {
  return `<!doctype html><h1>List</h1><b id=number></b><div id=list></div><button id=next>Next</button><script>
    let page = 0;
    async function load() {
      next.disabled = true;
      number.textContent = ++page;
      const rows = await (await fetch('${api}?' + page)).json();
      if (!${keeps}) list.replaceChildren();
      for (const row of rows) {
        list.insertAdjacentHTML('beforeend', '<p class=row>' + row);
        await new Promise((resolve) => setTimeout(resolve, 150));
      }
      next.disabled = false;
      if (page === 3) ${atEnd};
    }
    next.onclick = load;
    load();
  </script>`;
}

/** Holds only the rows in view, and draws them a moment after a scroll. */
export function virtualList(rows: number, text = 'at + 1'): string {
  return `<!doctype html><div id=list style="position:relative;height:${rows * 200}px"></div><script>
    function draw() {
      list.replaceChildren();
      for (let at = Math.floor(scrollY / 200); at < Math.min(${rows}, (scrollY + innerHeight) / 200); at++)
        list.insertAdjacentHTML('beforeend', '<p class=row style="position:absolute;top:' + at * 200 + 'px">' + (${text}));
    }
    onscroll = () => setTimeout(draw, 30);
    draw();
  </script>`;
}

/**
 * A grid that holds only the rows and columns in view, in no order. Each cell shows `row:column`, and a button
 * leads to a second page of as many rows.
 */
export function virtualGrid(rows: number, columns: number, { hasRoles = true } = {}): string {
  return `<!doctype html><div id=box ${hasRoles ? 'role=grid' : ''} style="width:600px;height:400px;overflow:auto">
    <div id=list style="position:relative;width:${columns * 200}px;height:${rows * 100}px"></div></div>
    <button id=next onclick="first += ${rows}; draw(); this.disabled = true">On</button><script>
    let first = 1;
    const inView = (from, size, step, count) =>
      Array.from({ length: count }, (_, at) => at).filter((at) => (at + 1) * step > from && at * step < from + size);
    const cell = (row, at) => '<b style="position:absolute;width:200px;left:' + at * 200 + 'px" ' +
      (${hasRoles} ? 'role=gridcell aria-colindex=' + (at + 1) : '') + '>' + (row + first) + ':' + (at + 1) + '</b>';
    function draw() {
      list.innerHTML = inView(box.scrollTop, 400, 100, ${rows}).map((row) =>
        '<div class=row ${hasRoles ? 'role=row' : ''} style="position:absolute;width:100%;height:100px;top:' + row * 100 + 'px">' +
        inView(box.scrollLeft, 600, 200, ${columns}).reverse().map((at) => cell(row, at)).join('') + '</div>').join('');
    }
    box.onscroll = () => setTimeout(draw, 30);
    draw();
  </script>`;
}

/** A pager whose screens are at hand. A click on a row runs `onRow`, which may use its `id`. */
export function fixedScreens(screens: (number | string)[][], onRow = ''): string {
  return `<!doctype html><main id=view><div id=list></div><b id=number></b><button id=next>Next</button></main><script>
    const screens = ${JSON.stringify(screens)};
    let page = 0;
    (next.onclick = () => {
      list.innerHTML = screens[page].map((row) => '<p class=row>' + row).join('');
      number.textContent = 'Page ' + ++page;
      next.disabled = page === screens.length;
    })();
    list.onclick = ({ target: { textContent: id } }) => { ${onRow} };
  </script>`;
}
