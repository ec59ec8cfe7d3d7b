"""Scrapy on the Python manual: scrapy runspider scrapy_docs.py -a site=SITE -o -:jsonl"""

import scrapy


class Docs(scrapy.Spider):
    name = "docs"
    custom_settings = {
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
    }

    def __init__(self, site: str) -> None:
        super().__init__()
        self.site = site

    async def start(self):
        yield scrapy.Request(f"{self.site}/index.html")

    def parse(self, response):
        yield {"url": response.url, "title": response.css("head > title::text").get()}
        for href in {href.split("#")[0] for href in response.css("a::attr(href)").getall()}:
            url = response.urljoin(href)
            if href and url.startswith(self.site) and url.endswith(".html"):
                yield scrapy.Request(url)
