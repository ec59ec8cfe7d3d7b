"""Scrapy on the static shop: scrapy runspider scrapy_static.py -a site=SITE -o -:jsonl"""

import scrapy


class Shop(scrapy.Spider):
    name = "shop"
    custom_settings = {
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
    }

    def __init__(self, site: str) -> None:
        super().__init__(start_urls=[f"{site}/static/list/1"])

    def parse(self, response):
        yield from response.follow_all(css="a.product", callback=self.item)
        yield from response.follow_all(css="a.next")

    def item(self, response):
        yield {
            "title": response.css("h1.title::text").get(),
            "price": response.css("span.price::text").get(),
            "sku": response.css("span.sku::text").get(),
        }
