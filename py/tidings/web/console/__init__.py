"""The operators' console. Each module of `views` adds its pages to one blueprint."""

from importlib import import_module
from pkgutil import iter_modules

from tidings.web.console import failures, filters, views
from tidings.web.console.site import console

__all__ = ["console"]

console.register_error_handler(Exception, failures.answer)
for _name, _filter in filters.FILTERS.items():
    console.add_app_template_filter(_filter, _name)
for _module in iter_modules(views.__path__, f"{views.__name__}."):
    import_module(_module.name)
