import type { Provider } from '../sdk/provider.ts';
import { armada } from './armada/index.ts';
import { instaclustr } from './instaclustr/index.ts';
import { rabbitmq } from './rabbitmq/index.ts';
import { redpanda } from './redpanda/index.ts';

export const PROVIDERS: Provider[] = [rabbitmq, instaclustr, redpanda, armada];
