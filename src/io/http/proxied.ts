import type { Dispatcher } from 'undici';
import type { ProxyChoice } from './proxies.ts';
import type { ProxyOptions } from './proxy-agent.ts';

export interface Routes extends ProxyOptions {
  proxyFor: ProxyChoice;
  /** Rejects for a host that no proxy may be asked for. */
  vet?(host: string): Promise<void>;
}

/** Connections that end together. */
export interface Connections {
  dispatcher: Dispatcher;
  /** `close` lets the requests under way finish. */
  end(this: void, how: 'close' | 'destroy'): Promise<unknown>;
}

/** Sends each request through its proxy, and those that have none through `direct`. */
export function connections(direct: Dispatcher, routes: Routes | undefined): Connections {
  if (!routes) return { dispatcher: direct, end: (how) => direct[how]() };

  // A protocol has one proxy at most.
  const agents = new Map<string, Dispatcher>();
  const agentFor = async ({ hostname, protocol }: URL, proxy: URL): Promise<Dispatcher> => {
    await routes.vet?.(hostname);
    const { proxyAgent } = await import('./proxy-agent.ts');
    const agent = agents.get(protocol) ?? proxyAgent(proxy, protocol, routes);
    agents.set(protocol, agent);
    return agent;
  };

  return {
    dispatcher: direct.compose((dispatch) => (request, handler) => {
      const origin = new URL(request.origin ?? '');
      const proxy = routes.proxyFor(origin);
      if (!proxy) return dispatch(request, handler);
      agentFor(origin, proxy)
        .then((agent) => agent.dispatch(request, handler))
        // As in undici, a request that never started has no controller.
        .catch((error: Error) => handler.onResponseError?.(undefined as never, error));
      return true;
    }),
    end: (how) => Promise.all([direct, ...agents.values()].map((agent) => agent[how]())),
  };
}
