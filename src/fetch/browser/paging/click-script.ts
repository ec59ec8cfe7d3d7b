// This function runs inside the page, from its source text, so it must stand alone.

interface NavigateEvent extends Event {
  destination: { url: string; sameDocument: boolean };
  hashChange: boolean;
  navigationType: string;
  formData: FormData | null;
}

interface ProbeOptions {
  selector: string;
  /** Those of an earlier probe, whose list has been loaded again. */
  labels: string[] | undefined;
  /** Whether `pushState` throws, so that a router stays with its view. */
  stopsRouter: boolean;
}

/** Clicks elements, and notes where the page would go without letting it. */
export function createClickProbe({ selector, labels: earlierLabels, stopsRouter }: ProbeOptions) {
  const listening = new AbortController();
  const { signal } = listening;
  const pause = (ms: number): Promise<unknown> => new Promise((resolve) => setTimeout(resolve, ms));
  const within = (root: ParentNode): Element[] => [
    ...root.querySelectorAll(selector),
    ...[...root.querySelectorAll('*')].flatMap(({ shadowRoot }) => (shadowRoot ? within(shadowRoot) : [])),
  ];
  /** Equal elements, such as a button in each row, are told apart by the text of their rows. */
  const readLabels = (all: Element[]): string[] => {
    let rows = all;
    const texts = (): string[] => rows.map(({ textContent }) => textContent ?? '');
    while (new Set(texts()).size < rows.length) {
      const parents = new Set(rows.flatMap(({ parentElement }) => parentElement ?? []));
      if (parents.size < rows.length) break;
      rows = [...parents];
    }
    return texts();
  };
  const elements = within(document);
  const labels = earlierLabels ?? readLabels(elements);
  let [routerMoved, wasStopped, redrawn] = [false, false, earlierLabels !== undefined];
  // A row may show a countdown. But once a router has drawn the list again, only its text tells a row from another.
  const isIntact = (): boolean => {
    const now = within(document);
    if (!redrawn && elements.every((element, index) => element === now[index])) return true;
    const shown = readLabels(now.slice(0, labels.length));
    return labels.every((label, index) => label === shown[index]);
  };
  const until = async (condition: () => boolean, ms: number): Promise<boolean> => {
    for (const end = performance.now() + ms; !condition() && performance.now() < end; ) await pause(10);
    return condition();
  };
  let found: string[] = [];
  const note = (url: unknown): void => {
    const { href = '' } = URL.parse(`${url}`, document.baseURI) ?? {};
    if (url && href.startsWith('http')) found.push(href);
  };

  const onNavigate = (event: Event): void => {
    const { destination, navigationType, formData, hashChange } = event as NavigateEvent;
    if (destination.url === location.href && navigationType === 'replace' && !formData && history.state) return;
    event.preventDefault();
    // A router that catches the error of `pushState` asks for a new document, and goes on to its view as well.
    routerMoved ||= wasStopped || (destination.sameDocument && !hashChange);
    if (!formData && destination.url !== location.href) note(destination.url);
  };
  (Reflect.get(window, 'navigation') as EventTarget).addEventListener('navigate', onNavigate, { signal });
  const onClick = (event: Event): void => {
    const link = event.composedPath().find((target) => target instanceof HTMLAnchorElement);
    if (event.defaultPrevented || !link?.href.startsWith('http')) return;
    event.preventDefault();
    note(link.href);
  };
  addEventListener('click', onClick, { signal });
  const { pushState } = history;
  history.pushState = (state, unused, url) => {
    const isElsewhere = url && URL.parse(`${url}`, document.baseURI)?.href !== location.href;
    if (!stopsRouter || !isElsewhere) return pushState.call(history, state, unused, url);
    note(url);
    wasStopped = true;
    // React Router catches every other error.
    throw new DOMException('followClicks keeps the page where it is', 'DataCloneError');
  };
  const { open } = window;
  window.open = (url) => {
    note(url);
    // A page may open an empty window, and give it an address later.
    const setter: ProxyHandler<object> = {
      set(_target, name, value) {
        if (name === 'href' || name === 'location') note(value);
        return true;
      },
    };
    const address = new Proxy({ assign: note, replace: note }, setter);
    return new Proxy({ location: address, focus() {}, close() {} }, setter) as Window;
  };

  return {
    labels,
    /** Clicks one, and says whether the elements were there to be clicked. */
    async click(index: number): Promise<boolean> {
      const element = within(document)[index];
      if (!element || !isIntact()) return false;
      [found, wasStopped] = [[], false];
      // The selector may name what holds the button, such as a cell.
      const target = element.querySelector(':scope > :only-child:is(a, button)') ?? element;
      for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click']) {
        target.dispatchEvent(new PointerEvent(type, { bubbles: true, cancelable: true, composed: true, view: window }));
      }
      return true;
    },
    /** Waits up to `ms` for the last click's first URL. */
    leadsSomewhere: (ms: number) => until(() => found.length > 0, ms),
    destinations: () => found,
    /** Waits up to `ms` for the elements to be as they were. */
    isIntact: (ms: number) => until(isIntact, ms),
    /** Asks a router to show the elements again, and says whether they are there. */
    async restore(): Promise<boolean> {
      // A router goes on to its new view although its pushState was refused, so it is told where the page still is.
      if (!routerMoved && isIntact()) return true;
      [routerMoved, redrawn] = [false, true];
      dispatchEvent(new PopStateEvent('popstate', { state: history.state }));
      dispatchEvent(new HashChangeEvent('hashchange', { newURL: location.href }));
      await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
      return isIntact();
    },
    stop() {
      listening.abort();
      window.open = open;
      history.pushState = pushState;
    },
  };
}
