import { writeFileSync } from 'node:fs';
import { sales } from './sales.mjs';

const decimal = (cents) => (cents / 100).toFixed(2);
const note = ({ cents }) => (cents < 0 ? 'refund' : '');
const plain = (sale) => `${sale.id},${sale.region},${decimal(sale.cents)},${note(sale)}\n`;

function accounting(sale, i) {
  const amount = decimal(Math.abs(sale.cents)).replace(/(\d)(\d{3}\.)/, '$1,$2');
  const remark = i % 400 === 77 ? `"customer quoted an old offer:\nQ${i},north,500.00,expired"` : note(sale);
  return `${sale.id},${sale.region.toUpperCase()} ,"${sale.cents < 0 ? `(${amount})` : amount}",${remark}\r\n`;
}

const second = sales.slice(1450, 2600);
writeFileSync(
  'sales.csv',
  [
    'id,region,amount,note\n',
    ...sales.slice(0, 1500).map(plain),
    'id,region,amount,note\r\n',
    ...second.map(accounting),
    `TOTAL,,${decimal(second.reduce((sum, sale) => sum + sale.cents, 0))},end of export\r\n`,
    'id,region,amount_cents,note\n',
    ...sales.slice(2600, 3200).map((sale) => `${sale.id},${sale.region},${sale.cents},${note(sale)}\n`),
    'region,id,note,amount\n',
    ...sales.slice(3200, 3700).map((sale) => `${sale.region},${sale.id},${note(sale)},${decimal(sale.cents)}\n`),
    'id,region,amount,note\n',
    ...sales.slice(3700).map(plain),
  ].join(''),
);
