import type { DeployedSpider } from '../../cluster/client/deployed.js';
import type { DeclaredParam } from '../../spider/settings/params.js';
import { SECRET_NAME } from '../../util/redaction.js';
import { KeyUsed, post } from './api.js';
import { type Child, h } from './dom.js';
import { fromNow } from './format.js';
import { ask, Declined } from './overlays.js';
import { button, emptyPanel, note, panel, table } from './parts.js';
import { readByIds } from './task-list.js';
import type { Screen } from './view.js';

const INPUT_TYPES = { string: 'text', url: 'url', number: 'number', integer: 'number' };

/** A field that is left empty is not sent, so the spider's default applies. */
function field([name, { type, required, default: usual, description }]: [string, DeclaredParam]): Child {
  const hint = usual === undefined ? '' : `${usual}`;
  const control =
    type === 'boolean'
      ? h(
          'select',
          { name, required },
          h('option', { value: '' }, hint && `${hint} (default)`),
          h('option', {}, 'true'),
          h('option', {}, 'false'),
        )
      : h('input', {
          name,
          required,
          type: type === 'string' && SECRET_NAME.test(name) ? 'password' : INPUT_TYPES[type],
          step: type === 'number' && 'any',
          placeholder: hint,
          autocomplete: 'off',
        });
  return h(
    'label',
    {},
    h('span', {}, name, required && note(' required'), description && h('div', {}, note(description))),
    control,
  );
}

function pairsIn(text: string): Record<string, string> {
  const pairs = text.split('\n').flatMap((line, index) => {
    const [, name, value] = /^([^=]+)=(.*)$/.exec(line.trim()) ?? [];
    if (!name && line.trim()) throw new Error(`line ${index + 1} is not a param; write it as name=value`);
    return name ? [[name.trim(), value?.trim()]] : [];
  });
  return Object.fromEntries(pairs);
}

const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

function askToStart({ name, params }: DeployedSpider): void {
  // If an answer is lost and the form is sent again, no second task starts unasked.
  let key = newKey();
  const start = async (given: Record<string, string>): Promise<number> => {
    try {
      return (await post<{ taskid: number }>('v1/tasks', { spider: name, params: given }, { 'idempotency-key': key }))
        .taskid;
    } catch (error) {
      if (!(error instanceof KeyUsed)) throw error;
      const [started] = await readByIds([error.taskid]);
      key = newKey();
      if (!started) return start(given);
      throw new Declined([
        h('a', { href: `#/tasks/${started.taskid}` }, `Task ${started.taskid}`),
        ' has started, with the values that you sent before. Send the form again to start another with these.',
      ]);
    }
  };
  const freeText = h(
    'label',
    {},
    h('span', {}, 'It declares no params, so none is checked. Give any as name=value, one a line.'),
    h('textarea', { name: 'lines', rows: 4, spellcheck: 'false' }),
  );
  const fields = Object.entries(params ?? {}).map(field);
  ask(`Start ${name}`, 'Close', {
    content: params ? (fields.length ? fields : h('p', {}, 'It takes no params.')) : freeText,
    yes: 'Start the task',
    async submit(answers) {
      const given = params
        ? Object.fromEntries(Object.entries(answers).filter(([, value]) => value))
        : pairsIn(answers.lines ?? '');
      location.hash = `#/tasks/${await start(given)}`;
    },
  });
}

export function spidersPanel(spiders: DeployedSpider[], screen: Screen): Child {
  const title = 'Deployed spiders';
  if (!spiders.length)
    return emptyPanel(title, 'Deploy a spider, and you can start it from here.', 'crawl-cluster deploy spider.ts');
  return panel(
    title,
    null,
    table(spiders, ({ name }) => name, [
      { title: 'Spider', cell: ({ name }) => name, style: 'name' },
      {
        title: 'Params',
        cell: ({ params }) => (params ? Object.keys(params).join(', ') || note('none') : note('not declared')),
        style: 'fill',
      },
      { title: 'Version', cell: ({ version }) => h('code', {}, version), style: 'wide' },
      { title: 'Deployed', cell: ({ deployedAt }) => fromNow(deployedAt), style: 'wide' },
      { title: '', cell: (spider) => !screen.readOnly && button('Start', () => askToStart(spider)), style: 'action' },
    ]),
  );
}
