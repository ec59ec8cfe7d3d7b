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
export function virtualList(rows: number): string {
  return `<!doctype html><div id=list style="position:relative;height:${rows * 200}px"></div><script>
    function draw() {
      list.replaceChildren();
      for (let at = Math.floor(scrollY / 200); at < Math.min(${rows}, (scrollY + innerHeight) / 200); at++)
        list.insertAdjacentHTML('beforeend', '<p class=row style="position:absolute;top:' + at * 200 + 'px">' + (at + 1));
    }
    onscroll = () => setTimeout(draw, 30);
    draw();
  </script>`;
}
