// What a reader of a page sees, as far as its HTML tells.
import type { AnyNode, Element } from 'domhandler';
import { getOrCreate } from '../../util/maps.js';
import { childElements, elementsIn, holdsText, rootOf } from './elements.js';
import { renderFormula } from './math.js';

const POPUP_ROLES = /^(menu|listbox|dialog|alertdialog|tooltip|navigation)$/;
const panelIds = new WeakMap<AnyNode, Set<string>>();

/** Content that a page hides only until a script or a click shows it: a tab's panel, or what React has streamed. */
export const isShownLater = ({ role, id = '', hidden }: Record<string, string | undefined>): boolean =>
  role === 'tabpanel' || hidden === 'until-found' || /^S:[\da-f]+$/.test(id);

/** The ids of what the page's buttons unfold. */
function findPanelIds(root: AnyNode): Set<string> {
  const buttons = elementsIn(root).filter(({ attribs }) => 'aria-expanded' in attribs && !('aria-haspopup' in attribs));
  return new Set(buttons.flatMap(({ attribs }) => attribs['aria-controls']?.split(/\s+/) ?? []));
}

/** The folded part of an accordion, such as the answer to a question. */
function isFoldedPanel(element: Element): boolean {
  const { id, role = '' } = element.attribs;
  if (!id || element.name === 'nav' || POPUP_ROLES.test(role)) return false;
  const root = rootOf(element);
  return getOrCreate(panelIds, root, () => findPanelIds(root)).has(id);
}

export const mayUnfold = (element: Element): boolean => isShownLater(element.attribs) || isFoldedPanel(element);

export function isHidden(element: Element): boolean {
  const { hidden, style } = element.attribs;
  const isMarked = hidden !== undefined || (style !== undefined && /(^|;)\s*display\s*:\s*none/i.test(style));
  return isMarked && !mayUnfold(element);
}

/** An icon, or a second copy of some text. On a block, the attribute often marks the whole page while a dialog is open. */
export const isDecoration = ({ name, attribs }: Element): boolean =>
  attribs['aria-hidden'] === 'true' && (name === 'span' || name === 'i' || name === 'a');

/** Whether an element is part of the text around it, or a decoration of it. */
export function isDisplayed(element: Element): boolean {
  const { name, attribs } = element;
  switch (name) {
    case 'select':
    case 'textarea':
    case 'audio':
    case 'video':
    case 'canvas':
      return false;
    case 'script':
      return renderFormula(element) !== undefined;
    case 'dialog':
      return 'open' in attribs;
    case 'button':
      if (copiesText(element)) return false;
      break;
    case 'td':
      if (/\b(linenos|gutter)\b/.test(attribs.class ?? '')) return false;
  }
  return holdsText(element) && !isHidden(element);
}

export const isShown = (element: Element): boolean => isDisplayed(element) && !isDecoration(element);

function copiesText(button: Element): boolean {
  const { class: names, title, 'aria-label': label } = button.attribs;
  return !childElements(button, 'code').length && /copy/i.test(`${names} ${title} ${label}`);
}
