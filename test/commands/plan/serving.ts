import { setUp } from '../../providers/rabbitmq/setup.ts';

/** Hawser and a broker, with these objects applied. */
export async function serving(...manifests) {
  const place = setUp();
  await place.bed.apply(...manifests);
  return place;
}
