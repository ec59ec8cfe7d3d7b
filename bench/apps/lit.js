// Lit, with no router. All is in nested shadow roots, the title comes through a slot, and the sku is in an iframe.
import { html, LitElement } from 'lit';

const [, , kind, n] = location.pathname.split('/');
const define = (name, render) =>
  customElements.define(
    name,
    class extends LitElement {
      static properties = { data: {} };
      render() {
        return render(this.data);
      }
    },
  );
define('shop-title', () => html`<h1 class="title"><slot></slot></h1>`);
define('shop-link', (id) => html`<a class="product" href="/lit/item/${id}">item ${id}</a>`);
define(
  'shop-list',
  ({ ids, next }) =>
    html`${ids.map((id) => html`<shop-link .data=${id}></shop-link>`)}${next ? html`<a class="next" href="/lit/list/${next}">next</a>` : ''}`,
);
define(
  'shop-item',
  ({ title, price }) =>
    html`<shop-title>${title}</shop-title><span class="price">${price}</span><iframe src="/frame/${n}"></iframe>`,
);

const get = async (path) => (await fetch(path)).json();
const product = async () =>
  get(`/rest/products/${n}`).then(async (found) => ({ ...found, ...(await get(`/rest/offers/${found.offer}`)) }));
(kind === 'list' ? get(`/rest/products?offset=${(n - 1) * 50}&limit=50`) : product()).then((data) =>
  document.getElementById('root').append(Object.assign(document.createElement(`shop-${kind}`), { data })),
);
