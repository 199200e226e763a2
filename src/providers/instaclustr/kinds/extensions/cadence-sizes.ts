/** By cloud and application, the node sizes for `Developer`, `Production-Starter` and `Production-Small`. */
const SIZES: Record<string, Record<string, string[]>> = {
  AWS: {
    cassandra: ['CAS-DEV-t4g.small-5', 'CAS-PRD-m6g.large-120', 'CAS-PRD-r6g.large-800'],
    kafka: ['KFK-DEV-t4g.small-5', 'KFK-PRD-r6g.large-250', 'KFK-PRD-r6g.large-400'],
    opensearch: ['SRH-DEV-t4g.small-5', 'SRH-PRD-m6g.large-250', 'SRH-PRD-r6g.large-800'],
  },
  AZURE: {
    cassandra: ['Standard_DS2_v2-256-an', 'Standard_DS2_v2-256-an', 'Standard_DS12_v2-512-an'],
    kafka: ['Standard_DS1_v2-32', 'Standard_DS11_v2-512', 'Standard_DS11_v2-512'],
    opensearch: ['SRH-DEV-DS1_v2-5-an', 'SRH-PRD-D2s_v5-250-an', 'SRH-PRD-E2s_v4-800-an'],
  },
  GCP: {
    cassandra: ['CAS-DEV-n1-standard-1-5', 'CAS-PRD-n2-standard-2-250', 'CAS-PRD-n2-highmem-2-400'],
    kafka: ['n1-standard-1-80', 'n1-highmem-2-400', 'n1-highmem-2-400'],
    opensearch: ['SRH-DEV-n1-standard-1-30', 'SRH-PRD-n2-standard-2-250', 'SRH-PRD-n2-highmem-2-800'],
  },
};

export function packagedSize(cloudProvider: string, app: string, solutionSize = ''): string | undefined {
  const size = ['Developer', 'Production-Starter', 'Production-Small'].indexOf(solutionSize);
  return SIZES[cloudProvider.replace(/_.*/, '')]?.[app]?.[size];
}
