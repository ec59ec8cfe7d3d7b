import { FailRequest } from '../../util/errors.js';

/** The proxy is at fault, not the site, so another proxy may succeed. */
export class ProxyFailure extends Error {
  constructor(label: string, cause: string) {
    super(`the proxy ${label} failed: ${cause}`);
  }
}

export class PrivateAddress extends FailRequest {
  constructor(host: string) {
    super(
      `${host} is a private address, and the task started from a public one; ` +
        'set allowPrivateAddresses: true to crawl it',
    );
  }
}

/** The host that a failure's text says was refused as private, without the address that its name has. */
export function findPrivateHost(message: string): string | undefined {
  return /(\S+)(?: \(\S+\))? is a private address, and/.exec(message)?.[1];
}

export class BadCertificate extends FailRequest {
  constructor(cause: string) {
    super(`the site's TLS certificate was refused (${cause}); set verifyTls: false to accept it`);
  }
}

/** The server breaks the protocol in a way that another try would only meet again. */
export class Unreadable extends FailRequest {
  constructor(cause: string) {
    super(`plain HTTP can't read this server (${cause}); a browser may, so try mode: 'browser'`);
  }
}
