import type { ProviderReference } from '../../../sdk/reference.ts';
import { audit } from './audit.ts';
import { events, explained, findings } from './explanations.ts';
import { links } from './links.ts';
import { annotations, notes, stored } from './shared.ts';
import { topology } from './topology.ts';
import { users } from './users.ts';

export const reference: ProviderReference = {
  title: 'RabbitMQ',
  notes,
  kinds: { ...topology, ...users, ...links, RabbitmqAudit: audit },
  reasons: explained,
  events,
  findings,
  annotations,
  stored,
};
