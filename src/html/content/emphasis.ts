// Whether CommonMark takes `*` for emphasis depends on the characters on both sides of it. So emphasis is first
// written as marks, and these are replaced once all the text is known.

const KINDS = [
  { tag: 'strong', delimiter: '**', open: '\ufdd0', close: '\ufdd1' },
  { tag: 'em', delimiter: '*', open: '\ufdd2', close: '\ufdd3' },
  { tag: 'del', delimiter: '~~', open: '\ufdd4', close: '\ufdd5' },
] as const;

/** Unicode keeps these out of text, for a program's own use. */
const MARKS = /[\ufdd0-\ufdd5]/g;
const OPENING = /[\ufdd0\ufdd2\ufdd4]/;
const CLOSING = /[\ufdd1\ufdd3\ufdd5]/;
const WORD = /[\p{L}\p{N}\p{M}]/u;
const BOUNDARY = /[\t\n\p{Zs}\p{P}$+<=>^`|~\ufdd0-\ufdd5]/u;

export const EMPHASIS_TAGS = KINDS.map(({ tag }) => tag);

export const withoutMarks = (text: string): string => text.replace(MARKS, '');

export function markEmphasis(name: string, markdown: string): string {
  const kind = KINDS.find(({ tag }) => tag === name);
  return kind ? kind.open + markdown + kind.close : markdown;
}

const flanks = (inside = ' ', outside = ' '): boolean =>
  WORD.test(inside) || (/\S/.test(inside) && BOUNDARY.test(outside));

/** Writes each mark as a delimiter, or as an HTML tag where the delimiter would be shown as text. */
export function writeEmphasis(markdown: string): string {
  const endings: string[] = [];
  return markdown.replace(MARKS, (mark, start: number) => {
    const kind = KINDS.find(({ open }) => open === mark);
    if (!kind) return endings.pop() ?? '';
    const end = markdown.indexOf(kind.close, start);
    const before = markdown[start - 1] ?? ' ';
    const mayClose = CLOSING.test(before) || (endings.length > 0 && /\S/.test(before) && !OPENING.test(before));
    const fits = !mayClose && flanks(markdown[start + 1], before) && flanks(markdown[end - 1], markdown[end + 1]);
    endings.push(fits ? kind.delimiter : `</${kind.tag}>`);
    return fits ? kind.delimiter : `<${kind.tag}>`;
  });
}
