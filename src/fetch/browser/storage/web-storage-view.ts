import type { OnWrite, StoragePlan, StorageWrite } from './plan.js';

type Area = 'localStorage' | 'sessionStorage';

/**
 * Runs inside the page, from its source text. Both areas become views of the tab's real session storage, each with a
 * prefix to its keys. So they outlast a reload or a redirect, and all frames of an origin share them, but no other tab.
 */
export function viewWebStorage({ request, isPrivate }: StoragePlan, onWrite: OnWrite) {
  const { prototype } = Storage;
  const { getItem, setItem, removeItem, clear } = prototype;
  const findGetter = (target: object, name: string) =>
    Object.getOwnPropertyDescriptor(target, name)?.get as () => never;
  const real = {
    localStorage: findGetter(globalThis, 'localStorage'),
    sessionStorage: findGetter(globalThis, 'sessionStorage'),
  };
  const backing = (area: Area): Storage => real[isPrivate ? 'sessionStorage' : area].call(globalThis);
  const prefixes = isPrivate
    ? { localStorage: `${request}l`, sessionStorage: `${request}s` }
    : { localStorage: '', sessionStorage: 's' };
  const views: Partial<Record<Area, Storage>> = {};
  const writes = new Map<string, StorageWrite>();
  const methodsByView = new WeakMap<object, ReturnType<typeof createMethods>>();

  /** Drops what earlier requests left. Says whether this is the request's first use of the origin. */
  function begin(): boolean {
    const session = backing('sessionStorage');
    if (Number(getItem.call(session, 'request')) >= request) return false;
    if (isPrivate) clear.call(session);
    setItem.call(session, 'request', String(request));
    return true;
  }

  function createMethods(area: Area) {
    const [store, prefix] = [backing(area), prefixes[area]];
    const keys = (): string[] =>
      Object.keys(store).flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
    return {
      keys,
      key: (index: number) => keys()[index] ?? null,
      getItem: (key: string) => getItem.call(store, prefix + key),
      setItem(key: string, value: string): void {
        const before = getItem.call(store, prefix + key);
        const [name, text] = [String(key), String(value)];
        setItem.call(store, prefix + name, text);
        if (text !== before) writes.set(area + name, { key: name, start: text.slice(0, 100), isNew: before === null });
        onWrite([area, name], () => text);
      },
      removeItem: (key: string) => removeItem.call(store, prefix + key),
      clear(): void {
        for (const key of keys()) removeItem.call(store, prefix + key);
      },
    };
  }

  function createView(area: Area): Storage {
    begin();
    const methods = createMethods(area);
    const read = (key: string | symbol) =>
      typeof key === 'string' && !(key in prototype) ? (methods.getItem(key) ?? undefined) : undefined;
    const view = new Proxy<Storage>(Object.create(prototype), {
      get: (target, key, receiver) => read(key) ?? Reflect.get(target, key, receiver),
      has: (target, key) => read(key) !== undefined || key in target,
      ownKeys: methods.keys,
      getOwnPropertyDescriptor(target, key) {
        const value = read(key);
        if (value === undefined) return Reflect.getOwnPropertyDescriptor(target, key);
        return { value, writable: true, enumerable: true, configurable: true };
      },
      // An assignment comes here too.
      defineProperty(target, key, descriptor) {
        if (typeof key === 'symbol' || key in prototype) return Reflect.defineProperty(target, key, descriptor);
        methods.setItem(key, descriptor.value);
        return true;
      },
      deleteProperty(target, key) {
        if (typeof key === 'string') methods.removeItem(key);
        return Reflect.deleteProperty(target, key);
      },
    });
    methodsByView.set(view, methods);
    return view;
  }

  const defineGetter = <Target>(target: Target, name: string, get: (this: Target) => unknown) =>
    Object.defineProperty(target, name, { get });
  const areas = Object.keys(real) as Area[];
  for (const area of areas) defineGetter(globalThis, area, () => (views[area] ??= createView(area)));

  // Pages call and wrap the prototype's methods, so it is those that must know a view.
  for (const name of ['key', 'getItem', 'setItem', 'removeItem', 'clear'] as const) {
    prototype[name] = new Proxy(prototype[name] as () => never, {
      apply: (method, view, args) => Reflect.apply(methodsByView.get(view)?.[name] ?? method, view, args),
    });
  }
  defineGetter(prototype, 'length', function () {
    return methodsByView.get(this)?.keys().length;
  });

  const events = StorageEvent.prototype;
  const [eventKey, eventStore] = [findGetter(events, 'key'), findGetter(events, 'storageArea')];
  const findArea = (event: StorageEvent): Area | undefined =>
    areas.find(
      (area) => eventStore.call(event) === backing(area) && `${eventKey.call(event)}`.startsWith(prefixes[area]),
    );
  defineGetter(events, 'key', function () {
    const [area, key] = [findArea(this), eventKey.call(this) as string | null];
    return area && key ? key.slice(prefixes[area].length) : key;
  });
  defineGetter(events, 'storageArea', function () {
    const area = findArea(this);
    return area ? globalThis[area] : null;
  });
  // The constructor refuses a view.
  globalThis.StorageEvent = new Proxy(StorageEvent, {
    construct(target, [type, init], newTarget) {
      const event = Reflect.construct(target, [type, { ...init, storageArea: null }], newTarget);
      return Object.defineProperty(event, 'storageArea', { value: init?.storageArea ?? null });
    },
  });

  // The tab's name outlasts its pages too. A request that sets one has begun, so its next document keeps it.
  if (isPrivate && window === top && origin !== 'null') {
    const setName = Object.getOwnPropertyDescriptor(globalThis, 'name')?.set as (name: string) => void;
    if (window.name && !opener && begin()) window.name = '';
    Object.defineProperty(globalThis, 'name', {
      set(name) {
        begin();
        setName.call(globalThis, name);
      },
    });
  }

  return {
    begin,
    writes,
    put: (area: Area, key: string, value: string) => setItem.call(backing(area), prefixes[area] + key, value),
  };
}
