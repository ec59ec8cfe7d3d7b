import { type Child, h } from './dom.js';
import { sentence } from './format.js';

const TOAST_MS = { good: 4000, bad: 12_000 };

// These live outside the part of the page that is redrawn, so no update can disturb them.

export function toast(tone: keyof typeof TOAST_MS, text: string): void {
  const element = h('p', { class: `toast ${tone}` }, text);
  document.querySelector('#toasts')?.replaceChildren(element);
  setTimeout(() => element.remove(), TOAST_MS[tone]);
}

function open(title: string, style: string, content: (close: () => void) => Child): HTMLDialogElement {
  const dialog = h('dialog', { class: style, 'aria-label': title });
  const close = (): void => dialog.close();
  const header = h('header', {}, h('h2', {}, title));
  if (style === 'viewer') header.append(h('button', { type: 'button', onclick: close }, 'Close'));
  dialog.append(header, h('div', { class: 'body' }, content(close)));
  dialog.addEventListener('close', () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A dialog belongs to the view that it was opened from. */
export function closeDialogs(): void {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
}

export function show(title: string, ...content: Child[]): HTMLDialogElement {
  return open(title, 'viewer', () => content);
}

/** Why a form did nothing, where plain text is not enough. */
export class Declined extends Error {
  constructor(readonly content: (Node | string)[]) {
    super();
  }
}

export interface Question {
  content: Child;
  yes: string;
  no?: { label: string; choose(): void };
  dangerous?: boolean;
  /** If this rejects, the form stays as it was filled in, and shows why. */
  submit(answers: Record<string, string>): Promise<void>;
}

export function form({ content, yes, no, dangerous, submit }: Question): HTMLElement {
  const problem = h('p', { class: 'notice bad', role: 'alert', hidden: true });
  const confirm = h('button', { type: 'submit', class: dangerous ? 'danger solid' : 'primary' }, yes);
  const decline = no && h('button', { type: 'button', onclick: no.choose }, no.label);
  const onsubmit = async (event: Event): Promise<void> => {
    event.preventDefault();
    // A button that is disabled would lose the focus.
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = 'true';
    try {
      await submit(Object.fromEntries(new FormData(event.target as HTMLFormElement)) as Record<string, string>);
    } catch (error) {
      problem.replaceChildren(...(error instanceof Declined ? error.content : [sentence(error)]));
      problem.hidden = false;
    }
    confirm.ariaDisabled = null;
  };
  return h('form', { onsubmit }, content, problem, h('footer', {}, decline, confirm));
}

export function ask(title: string, no: string, question: Question): void {
  open(title, 'question', (close) =>
    form({ ...question, no: { label: no, choose: close }, submit: (answers) => question.submit(answers).then(close) }),
  );
}
