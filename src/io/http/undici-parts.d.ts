// undici's entry point also loads fetch and WebSocket, and through them Node's own copy of undici. That is
// a sixth of the time to start and some MiB, so what every command needs is imported from its own file.
// These dispatchers have only `dispatch` until something imports the entry point.

declare module 'undici/lib/dispatcher/agent.js' {
  export { Agent as default } from 'undici';
}

declare module 'undici/lib/dispatcher/client.js' {
  export { Client as default } from 'undici';
}

declare module 'undici/lib/core/connect.js' {
  export { buildConnector as default } from 'undici';
}
