import { messageOf } from '../../../util/errors.js';
import { BadCertificate } from '../../network/errors.js';
import type { Tab } from '../tab.js';
import type { Relay } from './relay.js';

/** Runs `work`. If it fails because the tab's document did not load, the error says what the network knows. */
export async function explainingFailure<Result>(
  tab: Tab,
  relay: Relay | undefined,
  work: (tab: Tab) => Promise<Result>,
): Promise<Result> {
  let cause: Error | undefined;
  const look = (event: {
    frameId: string;
    networkId?: string;
    request: { url: string };
    responseErrorReason?: string;
  }): void => {
    if (event.frameId === tab.frameId && tab.navigation?.documents.owns(event.networkId))
      cause = event.responseErrorReason ? relay?.failureOf(event.request.url) : undefined;
  };
  tab.cdp.on('Fetch.requestPaused', look);
  try {
    return await work(tab);
  } catch (error) {
    const certificate = /net::ERR_CERT_\w+/.exec(messageOf(error))?.[0];
    throw certificate ? new BadCertificate(certificate) : (cause ?? error);
  } finally {
    tab.cdp.off('Fetch.requestPaused', look);
  }
}
