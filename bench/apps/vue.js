// Vue and Vue Router. Lists page by offset; an item takes two calls, the second named by the first.
import { createApp, ref, watchEffect } from 'vue/dist/vue.esm-bundler.js';
import { createRouter, createWebHistory, useRoute } from 'vue-router';

const get = async (path) => (await fetch(path)).json();
const view = (template, load) => ({
  template,
  setup() {
    const [route, data] = [useRoute(), ref()];
    watchEffect(async () => {
      const { n } = route.params;
      data.value = undefined;
      data.value = await load(Number(n));
    });
    return { data };
  },
});
const List = view(
  `<main v-if="data"><router-link v-for="id in data.ids" class="product" :to="'/item/' + id">item {{ id }}</router-link>
   <router-link v-if="data.next" class="next" :to="'/list/' + data.next">next</router-link></main>`,
  (n) => get(`/rest/products?offset=${(n - 1) * 50}&limit=50`),
);
const Item = view(
  `<main v-if="data"><h1 class="title">{{ data.title }}</h1><span class="price">{{ data.price }}</span> <span class="sku">{{ data.sku }}</span>
   <article v-for="review in data.reviews" class="review"><b>{{ review.stars }}</b><p>{{ review.text }}</p></article></main>`,
  async (n) => {
    const product = await get(`/rest/products/${n}`);
    return { ...product, ...(await get(`/rest/offers/${product.offer}`)) };
  },
);
const routes = [
  { path: '/list/:n', component: List },
  { path: '/item/:n', component: Item },
];
createApp({
  template: `<nav><a v-for="i in 150" :href="'/about/' + i"><span>menu {{ i }}</span></a></nav><router-view />`,
})
  .use(createRouter({ history: createWebHistory('/vue'), routes }))
  .mount('#root');
