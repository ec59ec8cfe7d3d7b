import type { Frontier } from './frontier.js';

/** `frontier`, with some of its methods replaced. */
export function amended(frontier: Frontier, methods: Partial<Frontier>): Frontier {
  return new Proxy(frontier, {
    get(target, name: keyof Frontier) {
      const member = methods[name] ?? target[name];
      return typeof member === 'function' ? member.bind(target) : member;
    },
  });
}
