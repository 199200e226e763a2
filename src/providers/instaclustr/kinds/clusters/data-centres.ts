import { byText } from '../../../../data/lists.ts';
import type { RemoteCluster, RemoteDataCentre } from './remote.ts';
import type { ClusterSpec } from './spec.ts';

const FIRST = /\bdataCentres\[0]/g;

/** A path, or a message, that was written for the first data centre. */
export const forCentre = (text: string, index: number): string =>
  text.replace(FIRST, `dataCentres[${index}]`);
export const isOfCentre = (text = ''): boolean => text.search(FIRST) >= 0;

export const centreNames = ({ dataCentres = [] }: ClusterSpec): string[] =>
  dataCentres.map(({ name, region }) => name || region);

/**
 * For each of the manifest's data centres, its place in the reply, whose order is not promised, or -1.
 * One that was renamed is known by its network, and so is not taken for a new one.
 */
export function placesIn({ dataCentres: found }: RemoteCluster, spec: ClusterSpec): number[] {
  const { dataCentres: wanted = [] } = spec;
  if (wanted.length === 1 && found.length === 1) return [0];
  const places = centreNames(spec).map((name) => found.findIndex((centre) => centre.name === name));
  for (const [index, { network }] of wanted.entries()) {
    if (places[index] === -1)
      places[index] = found.findIndex((centre, at) => centre.network === network && !places.includes(at));
  }
  return places;
}

/** Those that the manifest does not list. */
export function unlistedCentres(remote: RemoteCluster, spec: ClusterSpec): RemoteDataCentre[] {
  const places = placesIn(remote, spec);
  return remote.dataCentres.filter((_, at) => !places.includes(at)).sort(byText(({ name }) => name));
}

/** In the manifest's order. */
export const centresInOrder = (remote: RemoteCluster, spec: ClusterSpec): RemoteDataCentre[] => [
  ...placesIn(remote, spec).flatMap((at) => remote.dataCentres[at] ?? []),
  ...unlistedCentres(remote, spec),
];
