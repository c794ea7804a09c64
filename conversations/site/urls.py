from django.urls import path

from conversations.site import views

urlpatterns = [
    path("settings/", views.general, name="settings"),
    path("settings/prices/", views.prices, name="prices"),
    path("logo/<slug:digest>/", views.logo, name="logo"),
]
