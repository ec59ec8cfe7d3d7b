/** A line of a PDF's page, measured by its first letter. */
export interface Line {
  text: string;
  /** How far up the page its baseline is, in the direction that is up for its letters. */
  baseline: number;
  fontSize: number;
}

/** Baselines that are this many times the font size apart belong to different paragraphs. */
const PARAGRAPH_SPACING = 1.7;

/** Groups a page's lines, and joins the words that a line's end has split. Other lines stay, since they may be rows. */
export function toParagraphs(lines: Line[]): string[][] {
  const paragraphs: string[][] = [];
  let paragraph: string[] = [];
  for (const [index, line] of lines.entries()) {
    const text = line.text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
    if (!text) continue;
    const [above, before = ''] = [lines[index - 1], paragraph.at(-1)];
    if (/\p{Ll}{2}/u.test(before.slice(-2, -1) + text[0]) && before.endsWith('-')) {
      paragraph[paragraph.length - 1] = before.slice(0, -1) + text;
    } else if (above && before && follows(line, above)) paragraph.push(text);
    else {
      paragraph = [text];
      paragraphs.push(paragraph);
    }
  }
  return paragraphs;
}

function follows(line: Line, above: Line): boolean {
  const spacing = (above.baseline - line.baseline) / Math.min(line.fontSize, above.fontSize);
  // A line that is well above the one before it starts a column.
  return spacing > -1 && spacing < PARAGRAPH_SPACING;
}
