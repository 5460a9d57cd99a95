const args = process.argv.slice(2);
const layout = args[0] === '--table' ? args.shift().slice(2) : 'plain';
const items = args.map((arg) => arg.split('=')).map(([name, cents]) => [name, Number(cents)]);
items.push(['total', items.reduce((sum, [, cents]) => sum + cents, 0)]);
console.log(require(`./layout/${layout}.cjs`)(items));
