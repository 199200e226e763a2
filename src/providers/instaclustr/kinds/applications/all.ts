import type { Application } from './application.ts';
import { KAFKA } from './kafka.ts';
import { OPENSEARCH } from './opensearch.ts';

export const APPLICATIONS: Application[] = [KAFKA, OPENSEARCH];
