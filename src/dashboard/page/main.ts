import type { Session } from '../guard.js';
import { NeedsToken, post, read, signOut, watchHealth } from './api.js';
import { lockingChangedButtons } from './commands.js';
import { type Child, h, morph } from './dom.js';
import { fleetView } from './fleet-view.js';
import { sentence } from './format.js';
import { closeDialogs, form, toast } from './overlays.js';
import { steadily } from './steady.js';
import { taskView } from './task-view.js';
import type { Screen, View } from './view.js';

const POLL_MS = 2000;
/** A page that is slow to read is read less often, so that watching a large task takes little from Redis. */
const BACKOFF_FACTOR = 4;
const MAX_BACKOFF_MS = 10_000;

const root = document.querySelector('#page') as HTMLElement;
const screen: Screen = {
  filters: { taskSearch: '', keptTasks: new Set(), logSearches: new Map(), changes: new Map() },
  readOnly: true,
  redraw,
  refresh,
};

let shown: { id?: string; view?: View; problem?: unknown } = {};
let session: Session | undefined;
let turn = 0;
let timer: ReturnType<typeof setTimeout> | undefined;

function signIn(): Child {
  const box = h('input', {
    type: 'password',
    name: 'token',
    required: true,
    autofocus: true,
    autocomplete: 'current-password',
  });
  const label = h('label', {}, h('span', {}, 'The token that the dashboard printed, or was started with'), box);
  const submit = (answers: object): Promise<void> => post('session', answers).then(refresh);
  return h('div', { class: 'panel sign-in' }, h('h1', {}, 'Sign in'), form({ content: label, yes: 'Sign in', submit }));
}

async function leave(): Promise<void> {
  await signOut().catch((error: Error) => toast('bad', sentence(`you are still signed in: ${error.message}`)));
  await refresh();
}

function redraw(): void {
  const { id, view, problem } = shown;
  const locked = problem instanceof NeedsToken;
  // The form keeps its own state, which drawing it again would lose.
  if (locked && root.querySelector('.sign-in')) return;
  const failing = problem !== undefined && !locked;
  const bar = h(
    'header',
    { class: 'top' },
    h('a', { class: 'brand', href: '#/' }, h('img', { src: 'icon.svg', alt: '' }), 'crawl-cluster'),
    id && h('a', { href: '#/', 'data-key': 'back' }, '← Fleet'),
    !locked &&
      h('span', { class: `live-status ${failing ? 'failed' : 'finished'}` }, failing ? 'Not updating' : 'Live'),
    !locked && session?.readOnly && h('span', { class: 'badge' }, 'read-only'),
    !locked && h('button', { type: 'button', onclick: leave }, 'Sign out'),
  );
  const alert = failing && h('p', { class: 'notice bad', role: 'alert', 'data-key': 'problem' }, sentence(problem));
  const main = locked
    ? h('main', { 'data-key': 'sign-in' }, signIn())
    : h('main', { 'data-key': id ?? 'fleet', class: failing && 'stale' }, alert, view?.draw());
  lockingChangedButtons(screen, () => steadily(() => morph(root, h('div', { id: 'page' }, bar, main))));
  document.title = [view?.title, 'crawl-cluster'].filter(Boolean).join(' · ');
}

async function readView(id: string | undefined, tab: string): Promise<View> {
  session = await read<Session>('session');
  screen.readOnly = session.readOnly;
  return id ? taskView(Number(id), tab, screen) : fleetView(screen);
}

async function refresh(): Promise<void> {
  clearTimeout(timer);
  const mine = ++turn;
  const began = performance.now();
  const [, id, tab = ''] = /^#\/tasks\/(\d+)(.*)/.exec(location.hash) ?? [];
  const outcome = await readView(id, tab).then(
    (view) => ({ view, problem: undefined }),
    // What was last read stays in sight, under the reason why it is old.
    (problem: unknown) => ({
      view: id === shown.id && !(problem instanceof NeedsToken) ? shown.view : undefined,
      problem,
    }),
  );
  if (mine !== turn) return;
  const moved = id !== shown.id;
  const locked = outcome.problem instanceof NeedsToken;
  shown = { id, ...outcome };
  redraw();
  if (moved) scrollTo(0, 0);
  const delayMs = Math.min(MAX_BACKOFF_MS, Math.max(POLL_MS, BACKOFF_FACTOR * (performance.now() - began)));
  if (!locked && !document.hidden) timer = setTimeout(refresh, delayMs);
}

addEventListener('hashchange', closeDialogs);
addEventListener('hashchange', refresh);
watchHealth(refresh);
document.addEventListener('visibilitychange', () => document.hidden || refresh());
void refresh();
