import { createRequire } from 'node:module';

/** The inspector sees only what it can evaluate, so values pass through this global. */
const SLOT = '__crawlClusterClosure';

/** The variables that a function closes over, as one object for each scope, innermost first. Only V8's inspector has them. */
export function readScopes(code: object): Record<string, unknown>[] {
  // Not imported, since only a run that has filled a core comes here.
  const { Session }: typeof import('node:inspector') = createRequire(import.meta.url)('node:inspector');
  const session = new Session();
  session.connect();
  Reflect.set(globalThis, SLOT, code);
  try {
    // A session in its own thread answers at once.
    session.post('Runtime.evaluate', { expression: SLOT }, (_, { result: { objectId = '' } }) =>
      session.post('Runtime.getProperties', { objectId, ownProperties: true }, (_, { internalProperties = [] }) => {
        const scopes = internalProperties.find(({ name }) => name === '[[Scopes]]')?.value?.objectId;
        session.post('Runtime.callFunctionOn', {
          objectId: scopes,
          functionDeclaration: `function () { ${SLOT} = this }`,
        });
      }),
    );
    const scopes: { description: string; object: Record<string, unknown> }[] = Reflect.get(globalThis, SLOT);
    return Array.from(scopes)
      .filter(({ description }) => description !== 'Global')
      .map(({ object }) => object);
  } finally {
    Reflect.deleteProperty(globalThis, SLOT);
    session.disconnect();
  }
}
