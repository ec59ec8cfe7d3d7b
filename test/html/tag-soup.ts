import fc from 'fast-check';

const words = (text: string) => text.split(/\s+/);

/** Each area's tags meet mostly each other, since a run of unrelated tags would seldom reach a rule's corners. */
const AREAS = [
  'table tbody thead tfoot tr td th caption colgroup col form input div b p select template object',
  'a b i em font nobr p div span li button object marquee td table',
  'select option optgroup hr input textarea script p b table td',
  'template tr td div p form b script head body col',
  'svg math g a title desc foreignObject clipPath mi mglyph annotation-xml style script image font p span tr br',
  'script style title textarea xmp iframe noembed noframes noscript plaintext pre listing p',
  'html head body meta link base title noscript template style frameset frame p br img',
  'ul ol li dl dd dt p div address section h1 h2 button span form ruby rt rp rb rtc dialog search option x-y',
  `applet area article aside basefont bgsound big blockquote center code details dir embed fieldset figcaption figure
   footer h3 h4 h5 h6 header hgroup keygen label main menu nav param s small source strike strong sub summary sup
   track tt u var wbr p li span svg`,
].map(words);

const ATTRIBUTES = [
  ...['', '', '', '', '', '', '', '/', ' /', ' id=a', ' ID="b" id=c', " class='x y'", ' type=hidden', ' color=red'],
  ...[' viewBox="0 1"', ' xlink:href=#a', ' encoding=text/html', ' a="&amp;&copy=1&lt"', ' b=">"', ' É=1 = c', ' d=e/'],
];
const TEXTS = [
  ...[
    'a',
    'b c',
    ' ',
    ' ',
    '\n',
    '\n',
    '\nx',
    '\t\f',
    '\r\n',
    '\r',
    '\u00a0',
    '😀',
    '<',
    '< ',
    '&',
    '&amp;',
    '&notit;',
  ],
  ...['&#10;', '&#32;', '&#13;', '&#0;', '&#x80;', '&#xD800;', '<!--c-->', '<!---->', '<!-->', '<!--->', '<!--a--!>'],
  ...['<!--', '-->', '<?x?>', '<!x>', '</>', '</ x>', '<![CDATA[<d>]]>', '<!doctype html>'],
];
const OPENINGS = [
  '<!doctype html>',
  '<!DOCTYPE html><html lang=en><head><title>t</title></head><body>',
  ' <!--c--> <html>',
  '<head>',
  '<body>',
  '<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN">',
  '<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0 Strict//EN" "x.dtd">',
];
const CHARACTERS = [
  ...words(
    `< > </ /> / " ' = - -- ! <! <!-- --> --!> & &# x 1 ; amp <a <P <script <script> </script </script> <title>`,
  ),
  ...words('</title <svg> <![CDATA[ ]]> ] <pre> <textarea> __proto__ constructor \u212a \0'),
  ...[' ', '\n', '\r'],
];
const CHILDREN: Record<string, string[]> = {
  table: words('tr tr tbody thead caption colgroup'),
  tbody: ['tr'],
  thead: ['tr'],
  tr: ['td', 'th'],
  colgroup: ['col'],
  select: ['option', 'optgroup'],
  svg: words('g a title clipPath style'),
};
const TABLE_PARTS = words('tbody thead tfoot tr td th caption colgroup col');

type Pick = <Item>(items: Item[]) => Item;

function soup(pick: Pick, names: string[]): string {
  const token = () =>
    pick([
      () => `<${pick(names)}${pick(ATTRIBUTES)}>`,
      () => `<${pick(names)}>`,
      () => `</${pick(names)}${pick(['', '', '', ' ', ' b=">"'])}>`,
      () => pick(TEXTS),
    ])();
  return Array.from({ length: pick([1, 2, 4, 8, 12, 24]) }, token).join('');
}

/** Markup as sites write it: nested, with an end tag missing or some soup here and there. */
function nested(pick: Pick, names: string[], depth: number, parent = ''): string {
  const child = () => {
    if (pick([...Array(15).keys()]) === 0) return soup(pick, names);
    if (depth === 0 || pick([true, false, false, false])) return CHILDREN[parent] ? ' ' : pick(TEXTS);
    const name = pick(CHILDREN[parent] ?? names.filter((other) => !TABLE_PARTS.includes(other)));
    const end = pick([true, true, true, true, false]) ? `</${name}>` : '';
    return `<${name}${pick(ATTRIBUTES)}>${nested(pick, names, depth - 1, name)}${end}`;
  };
  return Array.from({ length: pick([1, 1, 2, 3]) }, child).join('');
}

/** Whole documents: each opens with a doctype or a part of the frame, so none is a fragment of a table. */
export const tagSoup = fc.noBias(fc.noShrink(fc.infiniteStream(fc.nat()))).map((numbers) => {
  const pick: Pick = (items) => items[numbers.next().value % items.length];
  const names = pick([pick(AREAS), pick(AREAS), [...pick(AREAS), ...pick(AREAS)]]);
  const content = pick([
    () => soup(pick, names),
    () => nested(pick, names, pick([2, 3, 5])),
    () => Array.from({ length: pick([3, 6, 12]) }, () => pick(CHARACTERS)).join(''),
    () => nested(pick, names, 3),
  ])();
  return pick(OPENINGS) + content + pick(['', '', '</body>\n</html>\n', `</body>${soup(pick, names)}`]);
});
