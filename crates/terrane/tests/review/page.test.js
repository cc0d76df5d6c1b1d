// Uses the pages that `.ci/page` has made from main.tf, as a reviewer would.

const assert = require("node:assert/strict");
const { resolve } = require("node:path");
const { after, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [SMALL, LARGE] = ["extra-0.html", "extra-9995.html"];
const launched = chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
after(async () => (await launched).close());

/** Also fails on any error, dialog or request that the page causes. */
function onPage(title, file, options, use) {
  test(title, async () => {
    const page = await (await launched).newPage(options);
    const [url, incidents] = [pathToFileURL(resolve(file)).href, []];
    page.on("pageerror", (error) => incidents.push(error.message));
    page.on("console", (message) => incidents.push(message.text()));
    page.on("dialog", (dialog) => incidents.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => request.url() === url || incidents.push(request.url()));
    await page.goto(url);
    await use(page);
    if (process.env.SHOTS) await page.screenshot({ path: resolve(process.env.SHOTS, `${title}.png`) });
    assert.deepEqual(incidents, []);
    await page.close();
  });
}

const names = (page) => page.locator("#list .name").allTextContents();
const focused = (page, name) => page.locator("summary:focus", { hasText: name }).waitFor();

onPage("text stays text and secrets stay out", SMALL, {}, async (page) => {
  const headings = await page.locator("#list h2").allTextContents();
  assert.deepEqual(headings, ["Destroy1", "Replace1", "Update2", "Create1", "Outputs2"]);
  await page.click("text=Unfold all");
  const text = await page.locator("main").textContent();
  assert.ok(text.includes("</script></details><img src=x onerror=alert(1)> <!--"));
  assert.ok(text.includes("(sensitive value)") && !(await page.content()).includes("hunter2"));
  assert.equal(await page.locator("img").count(), 0);
  assert.match(await page.locator(".Replace .line.changed").last().textContent(), /triggers_replace/);
  assert.equal(await page.locator(".line.removed", { hasText: "kept" }).count(), 0);
  assert.match(await page.locator(".Replace .why").textContent(), /var\.step.*main\.tf:\d+|main\.tf:\d+.*var\.step/);
});

onPage("search and filters narrow the list", SMALL, {}, async (page) => {
  await page.fill("#search", "KEPT [link](");
  assert.deepEqual(await names(page), ["terraform_data.settings"]);
  await page.click("#kinds .Create");
  assert.equal(await page.textContent("#count"), "Nothing matches.");
  await page.fill("#search", "");
  await page.click("#kinds .Replace");
  assert.deepEqual(await names(page), ["terraform_data.database", "terraform_data.added[0]"]);
  await page.click("#clear");
  assert.equal((await names(page)).length, 7);
});

onPage("the keyboard is enough", SMALL, { colorScheme: "dark" }, async (page) => {
  for (const key of ["j", "j", "j", "k", "Enter"]) await page.keyboard.press(key);
  await focused(page, "terraform_data.database");
  await page.locator(".Replace .diff").waitFor();
  await page.keyboard.type("/worker\n");
  await focused(page, "terraform_data.added[0]");
  await page.keyboard.press("Escape");
  await page.keyboard.press("g");
  await page.locator(".sheet").waitFor();
});

onPage("the graph has the order, and leads to the changes", SMALL, {}, async (page) => {
  await page.click("#to-graph");
  const box = (name) => page.locator(`.sheet [title="terraform_data.${name}"]`);
  const left = async (name) => (await box(name).boundingBox()).x;
  assert.ok((await left("database")) < (await left("app")) && (await left("app")) < (await left("added")));
  await box("settings").hover();
  await page.locator(".tracing").waitFor();
  assert.equal(await page.locator(".box.near").count(), 2);
  await box("app").click();
  await focused(page, "terraform_data.app");
  await page.goBack();
  await box("app").waitFor();
});

onPage("a phone needs no sideways scrolling", SMALL, { viewport: { width: 340, height: 700 } }, async (page) => {
  await page.click("text=Unfold all");
  assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= 340);
});

onPage("without scripts the totals still show", SMALL, { javaScriptEnabled: false }, async (page) => {
  assert.match(await page.innerText("body"), /2 to destroy[^]*destroys 1 object[^]*has not run/);
});

onPage("of ten thousand changes only those in sight are built", LARGE, {}, async (page) => {
  await page.click("text=Unfold all");
  await page.evaluate(() => (location.hash = "change=terraform_data.added%5B9000%5D"));
  await focused(page, "terraform_data.added[9000]");
  assert.ok((await names(page)).length < 400);
  await page.fill("#search", "added[7777]");
  assert.deepEqual(await names(page), ["terraform_data.added[7777]"]);
  assert.equal(await page.textContent("#count"), "Showing 1 of 10,002.");
});
