/** A key of ours that hashes to the same Cluster slot as a user's `key`, so that one script can reach both. */
export function keyBeside(key: string, purpose: string): string {
  const tag = /^[^{]*\{([^}]+)\}/.exec(key)?.[1];
  return tag ? `cc:{${tag}}:${purpose}:${key}` : `cc:{${key}}:${purpose}`;
}
