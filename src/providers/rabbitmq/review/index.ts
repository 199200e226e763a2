import type { Reviewer } from '../../../sdk/tooling/review.ts';
import { check } from './checks.ts';
import { links } from './routes.ts';
import { outline } from './things.ts';

export const reviewer: Reviewer = { check, outline, links };
