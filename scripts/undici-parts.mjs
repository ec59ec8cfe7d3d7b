// What the command line's bundle takes for undici. Its index would also load fetch, WebSocket, caches and mocks, which are
// two thirds of it.
export { default as buildConnector } from '../node_modules/undici/lib/core/connect.js';
export { default as errors } from '../node_modules/undici/lib/core/errors.js';
export { default as Agent } from '../node_modules/undici/lib/dispatcher/agent.js';
