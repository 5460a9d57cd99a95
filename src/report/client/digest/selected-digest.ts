import { useEffect } from 'preact/hooks';
import type { ReportData } from '../../data.js';
import type { PageRoute } from '../routes.js';
import { useRemembered } from '../view-state/view-state.js';

export interface SelectedDigest {
  id?: string;
  choose: (id: string) => void;
}

/** That of the round whose digest or change the reader last opened. At first it is the newest. */
export function useSelectedDigest({ digests, run }: ReportData, { page, names }: PageRoute): SelectedDigest {
  const [remembered, choose] = useRemembered('digest being read', '');
  const round = run?.rounds.find(({ changes }) => changes.some(({ change_id: id }) => id === names.join('/')));
  const onShow = { digests: names[0], changes: String(round?.iteration) }[page];
  const id = [onShow, remembered].find((each) => digests.some((digest) => digest.id === each));
  useEffect(() => {
    if (id) choose(id);
  }, [id]);
  return { id: id ?? digests.at(-1)?.id, choose };
}
