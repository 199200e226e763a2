import { CERTIFICATES } from './certificate.ts';
import type { Collection } from './collection.ts';
import { EGRESS_RULES } from './egress-rule.ts';
import { ENCRYPTION_KEYS } from './encryption-key.ts';
import { ENDPOINT_PRINCIPALS } from './endpoint-principal.ts';
import { EXCLUSION_WINDOWS } from './exclusion-window.ts';
import { MIRRORS } from './mirror.ts';
import { AWS_PEERINGS, AZURE_PEERINGS, GCP_PEERINGS } from './peerings.ts';
import { SECURITY_GROUP_RULES } from './security-group-rule.ts';

export const COLLECTIONS: Collection[] = [
  AWS_PEERINGS,
  AZURE_PEERINGS,
  GCP_PEERINGS,
  SECURITY_GROUP_RULES,
  ENDPOINT_PRINCIPALS,
  ENCRYPTION_KEYS,
  EXCLUSION_WINDOWS,
  EGRESS_RULES,
  MIRRORS,
  CERTIFICATES,
];
