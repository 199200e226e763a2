import { RESCHEDULING } from './maintenance-events.ts';
import { RELOADING_NODES } from './node-reload.ts';

export const OPERATIONS = [RESCHEDULING, RELOADING_NODES];
