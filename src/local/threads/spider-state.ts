// Each thread has its own copy of a spider's variables. That changes no result only if they are all constants.
import { createHash } from 'node:crypto';
import type { Bundle } from '../../spider/bundle.js';
import type { Spider } from '../../spider/spider.js';
import { readScopes } from './closure.js';

/** Pages may share something through these, or rely on having a file to themselves while they rewrite it. */
const SHARING_WORD = /\b(?:globalThis|global(?=[.[])|writeFileSync)\b/;
const NAME = /(?<![\w$]|[^.]\.)[A-Za-z_$][\w$]*/g;
const MEMBERS = String.raw`(?:\??\.[\w$#]+)*(?:\[.*\](?:\??\.[\w$#]+)*)?`;
const ASSIGNMENT = String.raw`(?: (?:[-+*/%&|^?]{0,2}|<<|>>>?)= |\+\+|--)`;
const CHANGING_CALL = String.raw`\.(?:add|clear|delete|fill|pop|push|reverse|set\w*|shift|sort|splice|unshift)\(`;
/** A schema hides the functions that it is given by these. */
const SCHEMA_CALLBACK = /\b(?:check|custom|default|narrow|overwrite|pipe|preprocess|refine|superRefine|transform)\(/;

/**
 * A hash of the settings that a spider's pages use, and of all the variables that their functions can reach. It throws,
 * with the reason, if one of those may change while the crawl runs. In doubt it throws.
 */
export function hashSpiderState({ settings, params }: Spider, { code }: Bundle): string {
  const hash = createHash('sha1');
  const seen = new Set<unknown>([params]);
  const checked = new Set<string>();

  /** `variable` is the one that holds the value. The settings have none. */
  function visit(value: unknown, variable?: string): void {
    if (Object(value) !== value) hash.update(`${typeof value} ${String(value)}\0`);
    else if (seen.has(value)) return;
    else {
      seen.add(value);
      if (typeof value === 'function') visitFunction(value, variable);
      else visitObject(value as object, variable);
    }
  }

  function visitObject(object: object, variable?: string): void {
    const parts = listParts(object);
    if (!variable && '~standard' in object && !parts && SCHEMA_CALLBACK.test(withoutPackages(code)))
      throw sharing("a schema's function");
    // An empty one is there to be filled.
    if (variable && !parts?.length) throw sharing(variable);
    // It could be changed under another name.
    if (variable && (parts?.some(isChangeable) || (isChangeable(object) && isHandedOn(variable, code))))
      throw sharing(variable);
    for (const part of parts ?? []) visit(part, variable);
  }

  function visitFunction(callback: object, variable?: string): void {
    const source = Function.prototype.toString.call(callback);
    if (!code.includes(source)) throw sharing(variable ?? 'a bound function');
    const word = SHARING_WORD.exec(source)?.[0];
    if (word) throw sharing(word);
    if (!source.startsWith('class') && isChanged('this', source)) throw sharing(variable ?? 'this');
    // The last scope is the loader's.
    const scopes = readScopes(callback).filter((scope) => !('__host' in scope));
    for (const name of new Set(source.match(NAME))) {
      const scope = scopes.find((each) => name in each);
      if (!scope || isSuppliedModule(name, code)) continue;
      if (!checked.has(name) && isChanged(name, code)) throw sharing(name);
      checked.add(name);
      visit(scope[name], isOnlyExtracted(name, code) ? undefined : name);
    }
  }

  // The main thread alone runs these.
  const { hooks, sinks, notify, startUrls, sitemaps, ...forPages } = settings;
  visit(forPages);
  return hash.digest('hex');
}

function sharing(what: string): Error {
  return new Error(`the spider's pages may share state through ${what}, and each core would have its own`);
}

/** All that an object holds, or undefined for an instance of a class that may hide some of it. */
function listParts(object: object): unknown[] | undefined {
  if (object instanceof RegExp || object instanceof URL) return [String(object)];
  if (object instanceof Date) return [object.getTime()];
  if (object instanceof Map || object instanceof Set) return [...object.entries()].flat();
  if (Array.isArray(object)) return object;
  if (![Object.prototype, null].includes(Object.getPrototypeOf(object))) return undefined;
  return Object.entries(Object.getOwnPropertyDescriptors(object)).flatMap(([key, { get, value }]) => [
    key,
    get ?? value,
  ]);
}

function isChangeable(value: unknown): boolean {
  if (typeof value !== 'object' || value === null || value instanceof RegExp) return false;
  return value instanceof Map || value instanceof Set || !Object.isFrozen(value);
}

const matchUse = (name: string): string => String.raw`(?<![\w$]|[^.]\.)${name.replaceAll('$', '\\$&')}(?![\w$])`;

/** Whether a name is used other than to reach, copy or list its members. */
function isHandedOn(name: string, code: string): boolean {
  return new RegExp(String.raw`(?<!(?:var|let|const|of|in) |\.{3})${matchUse(name)}(?!\??\.|\[|:)`).test(code);
}

/** Whether a name is used only for the fields of the context's `extract`, which changes none of them. */
function isOnlyExtracted(name: string, code: string): boolean {
  if (/\b(?:function|var|let|const) extract\d*\b/.test(code)) return false;
  const given = /\bextract\d*\((?:\{\s*(?:\.{3}[\w$.]+,\s*)*\.{3})?[\w$.]+/g;
  const rest = code.replace(given, '');
  // A route or a path may have the same name.
  const other = new RegExp(`(?<!(?:var|let|const) |["/])${matchUse(name)}(?!:)`);
  return other.test(code) && !other.test(rest);
}

/** esbuild puts each file's path in a comment before its code. */
function withoutPackages(code: string): string {
  return code
    .split(/^(?=\/\/ )/m)
    .filter((file) => !/^.*node_modules\//.test(file))
    .join('');
}

/** Whether any of `code` assigns to a name, or changes what it holds. esbuild has printed the code, so its form is known. */
function isChanged(name: string, code: string): boolean {
  const use = matchUse(name);
  return [
    `(?<!(?:var|let|const) )${use}${MEMBERS}(?:${ASSIGNMENT}|${CHANGING_CALL})`,
    String.raw`(?:\+\+|--|delete |Object\.assign\()${use}`,
    String.raw`^\s*[[(].*${use}.*[\]}] = `,
  ].some((pattern) => new RegExp(pattern, 'm').test(code));
}

/** Whether a variable is the import of one of Node's modules, or of this package. */
function isSuppliedModule(name: string, code: string): boolean {
  const loader = code.split(`var ${name} = __toESM(`)[1]?.match(/^\w+/)?.[0];
  return !!loader && code.includes(`var ${loader} = __commonJS({\n  "host:`);
}
