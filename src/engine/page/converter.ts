import type { CheerioAPI } from 'cheerio';
import { type AnyNode, isTag } from 'domhandler';
import { type Article, checkArticleSize, loadArticleReader } from '../../html/content/article.js';
import { elementsIn } from '../../html/content/elements.js';
import { loadTurndown, toMarkdown } from '../../html/content/markdown.js';
import { readStyledAway } from '../../html/content/styled-away.js';
import { findPause, type ReadingTime } from '../../html/reading-time.js';
import type { SavedConversions } from './saved-conversions.js';

/** So few are converted in about the time that it takes to set up an interruption. */
const FEW_ELEMENTS = 50;

/** A handler's `article()` and `markdown()`, within the page's time, and with no work for what an earlier run converted. */
export class Converter {
  constructor(
    private readonly page: { $: CheerioAPI; time: ReadingTime },
    private readonly baseUrl: string,
    private readonly saved: SavedConversions | undefined,
  ) {}

  async article(root: AnyNode): Promise<Article | null> {
    const { $, time } = this.page;
    checkArticleSize(root);
    const html = $.html();
    const slot = this.saved?.slotFor<Article | null>(['article', this.baseUrl, html]);
    if (slot?.value !== undefined) return slot.value;
    const read = await loadArticleReader();
    while (findPause()) await findPause();
    const article = time.interrupt('article()', () => read(html, this.baseUrl));
    slot?.fill(article);
    return article;
  }

  markdown(nodes: AnyNode[]): string {
    const size = nodes.reduce((sum, node) => sum + elementsIn(node).length, 0);
    const slot = this.saved?.slotFor<string>(['markdown', this.baseUrl, ...nodes.map((node) => this.#describe(node))]);
    if (slot?.value !== undefined) return slot.value;
    loadTurndown();
    const markdown = this.page.time[size < FEW_ELEMENTS ? 'measure' : 'interrupt']('markdown()', () =>
      toMarkdown(nodes, this.baseUrl),
    );
    slot?.fill(markdown);
    return markdown;
  }

  /** All that a node's markdown depends on. What wraps a block of code may name its language. */
  #describe(node: AnyNode): string {
    const wrappers = [];
    for (let above = node.parent; above && isTag(above); above = above.parent) wrappers.push(above.attribs);
    return JSON.stringify([wrappers, readStyledAway(node)]) + this.page.$.html(node);
  }
}
